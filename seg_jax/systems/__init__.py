"""What a method builds from its parts: a thing that can be fitted, trained and run."""
