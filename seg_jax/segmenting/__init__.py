"""From anyone's text to its segments: units, limits, the best cuts, and how they are shown."""
