"""The systems that Ghinassi et al. 2023 and Lee et al. 2023 compare."""
