"""What the training loop needs of each system: its batches, its loss and its prediction."""
