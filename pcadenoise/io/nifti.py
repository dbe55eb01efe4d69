"""NIfTI-1 and NIfTI-2 in one file, whose header nibabel reads and writes. The samples are the stored values."""

from pathlib import Path
from typing import Any

import nibabel
from nibabel.nifti1 import Nifti1Extension

from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.io import provenance
from pcadenoise.io.attributes import scaling_note
from pcadenoise.io.carried import carried, carry
from pcadenoise.io.gzipped import unzipped, zipped_if_named
from pcadenoise.io.raw import RawArray
from pcadenoise.io.reordering import as_stack_letters, sorted_by
from pcadenoise.io.slabs import in_tiles

AXES = "RRCTZYX"  # slowest first, the reverse of nibabel's order; the fifth dimension is a voxel's components
TEXT_FIELDS = ("descrip", "aux_file", "intent_name", "db_name", "data_type", "unused_str")
TEXT = "description"
COMMENT = 6  # the code of an extension that is plain text
LONGEST_SIDE = 2**15 - 1  # in NIfTI-1


def read(path: Path) -> Data:
    plain = unzipped(path)
    with plain.open("rb") as file:
        kind = _header_class(file.read(nibabel.Nifti2Header.sizeof_hdr))
        file.seek(0)
        header = kind.from_fileobj(file, check=False)  # a check would also "fix" the geometry
    shape, dtype = header.get_data_shape()[::-1], header.get_data_dtype()
    offset = max(header.get_data_offset(), header.single_vox_offset)
    samples = RawArray(plain, offset, shape, dtype.newbyteorder("="), header.endianness)
    slope, intercept = header.get_slope_inter()
    metadata = scaling_note(slope or 1, intercept or 0)
    _take_texts(header, metadata)
    return Data(samples.checked(), AXES[-len(shape) :], metadata | {"nifti": header.binaryblock})


def write(path: Path, data: Data) -> None:
    header = _source_header(data)
    if not _describes(header, data):
        letters = str(as_stack_letters(data.axes, AXES))
        sizes = dict(zip(letters, data.shape, strict=True))
        data = sorted_by(data, list(map(AXES.index, letters)))
        header.set_data_shape([sizes.get(letter, 1) for letter in AXES[min(map(AXES.index, letters)) :]][::-1])
    header.set_data_dtype(data.dtype.newbyteorder("="))
    _put_texts(header, data.metadata)
    header.set_data_offset(0)  # nibabel then puts the samples behind the extensions
    with zipped_if_named(path) as plain:
        with plain.open("wb") as file:
            header.write_to(file)
        target = RawArray(plain, header.get_data_offset(), data.shape, data.dtype, header.endianness)
        in_tiles(data).store(target.reserved())


def objection(data: Data) -> str | None:
    if not _describes(_source_header(data), data) and as_stack_letters(data.axes, AXES) is None:
        return f"the axes {data.axes}"
    return f"{data.dtype.name} samples" if data.dtype.name in ("bool", "float16") else None


def _header_class(start: bytes) -> Any:
    for kind in (nibabel.Nifti2Header, nibabel.Nifti1Header):
        if kind.may_contain_header(start):
            return kind
    raise PcaDenoiseError("it does not start with a NIfTI header")


def _source_header(data: Data) -> Any:
    if block := data.metadata.get("nifti"):
        return _header_class(block)(block, check=False)
    return nibabel.Nifti1Header() if max(data.shape) <= LONGEST_SIDE else nibabel.Nifti2Header()


def _describes(header: Any, data: Data) -> bool:
    return "nifti" in data.metadata and header.get_data_shape()[::-1] == data.shape


def _take_texts(header: Any, metadata: dict[str, Any]) -> None:
    """Move the header's free text and its extensions to what is carried, which --strip drops."""
    texts = {}
    for name in filter(TEXT_FIELDS.__contains__, header):
        text, header[name] = header[name].item(), b""
        if text and not provenance.LINE.match(text.decode("latin-1")):
            texts[name] = text
    if texts:
        carry(metadata, "nifti", TEXT, texts)
    for extension in header.extensions:
        code, content = int(extension.get_code()), extension.content
        if code != COMMENT or provenance.take_from(content.decode("latin-1"), metadata):
            carry(metadata, "nifti", f"extension {code}", [code, content])


def _put_texts(header: Any, metadata: dict[str, Any]) -> None:
    """The provenance is a comment; its last line is also the description, unless the source has one."""
    lines = provenance.as_text(metadata).encode()
    header["descrip"] = lines.rpartition(b"\n")[-1][: header["descrip"].itemsize - 1]
    kept = carried(metadata, "nifti")
    for name, text in dict(kept).get(TEXT, {}).items():
        header[name] = text
    header.extensions += [Nifti1Extension(*content) for label, content in kept if label != TEXT]
    if lines:
        header.extensions.append(Nifti1Extension(COMMENT, lines))
