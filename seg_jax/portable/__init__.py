"""The shipped model's tokens, cues and forward pass. They need NumPy, and never import JAX."""
