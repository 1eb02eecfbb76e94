"""The one training loop, and the stages of a run around it."""
