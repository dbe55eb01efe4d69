"""Files in and out: a module per format, and one table from extension to module."""

from pcadenoise.io.atomic import whole_or_nothing
from pcadenoise.io.carried import collecting_omissions
from pcadenoise.io.files import check_writable, exact_extension, extension_for, is_exact, read, write
from pcadenoise.io.formats import container, output_like, readable, split_name
from pcadenoise.io.personal import strip_personal
from pcadenoise.io.provenance import with_provenance
from pcadenoise.io.storage import enclosing_store, stored_in, written_to

__all__ = [
    "check_writable",
    "collecting_omissions",
    "container",
    "enclosing_store",
    "exact_extension",
    "extension_for",
    "is_exact",
    "output_like",
    "read",
    "readable",
    "split_name",
    "stored_in",
    "strip_personal",
    "whole_or_nothing",
    "with_provenance",
    "write",
    "written_to",
]
