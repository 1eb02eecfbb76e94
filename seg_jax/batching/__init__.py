"""Which sentences go where in a batch: whole documents, shuffled sections, windows or pairs."""
