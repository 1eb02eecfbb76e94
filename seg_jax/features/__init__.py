"""What a head reads of each sentence, and the labels that it learns from."""
