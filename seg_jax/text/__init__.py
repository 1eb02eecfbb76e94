"""From bytes to blocks to units. Corpora and users' texts both come this way."""
