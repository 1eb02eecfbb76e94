"""From what a head says of a document to the probabilities of its gaps, and to its segments."""
