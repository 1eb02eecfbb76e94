"""Documents, and how they get from files to sentences."""
