"""TIFF, with ImageJ and OME stacks, through tifffile."""

from pcadenoise.io.tiff.reader import is_camera_raw, parts, read
from pcadenoise.io.tiff.writer import HOLDS, objection, write

__all__ = ["HOLDS", "is_camera_raw", "objection", "parts", "read", "write"]
