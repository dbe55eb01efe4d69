"""TIFF, with ImageJ and OME stacks, through tifffile."""

from pcadenoise.io.tiff.reader import read
from pcadenoise.io.tiff.writer import objection, write

__all__ = ["objection", "read", "write"]
