"""Scores for segmentations. A segmentation is a sequence of segment lengths."""

from seg_jax.metrics.windows import pk, window_diff

__all__ = ["pk", "window_diff"]
