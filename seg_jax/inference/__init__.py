"""From a trained method to segments, and the folder that it is saved in."""
