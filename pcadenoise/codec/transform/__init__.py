"""One plane: its tree of patches, their bases, the quantiser and the smoothing filter."""
