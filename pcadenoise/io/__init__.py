"""Files in and out: a module per format, and one table from extension to module."""

from pcadenoise.io.atomic import whole_or_nothing
from pcadenoise.io.files import check_writable, exact_extension, extension_for, is_exact, read, write
from pcadenoise.io.formats import readable, split_name
from pcadenoise.io.personal import strip_personal

__all__ = [
    "check_writable",
    "exact_extension",
    "extension_for",
    "is_exact",
    "read",
    "readable",
    "split_name",
    "strip_personal",
    "whole_or_nothing",
    "write",
]
