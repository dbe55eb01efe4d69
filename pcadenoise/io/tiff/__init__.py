"""TIFF, with ImageJ and OME stacks, through tifffile."""

from pcadenoise.io.tiff.reader import read
from pcadenoise.io.tiff.writer import HOLDS, objection, write

__all__ = ["HOLDS", "objection", "read", "write"]
