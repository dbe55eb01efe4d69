"""One image of a FITS file, whose headers astropy reads and writes. The file's other units are carried as they are."""

import math
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from pcadenoise.core.arrays import Array, Key, Shape
from pcadenoise.core.data import Data
from pcadenoise.core.errors import PcaDenoiseError
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.io import provenance
from pcadenoise.io.attributes import MOST_CARRIED_BYTES, ask_for_member, scaling_note
from pcadenoise.io.carried import carried, carry, leave_out
from pcadenoise.io.failures import CUT_SHORT
from pcadenoise.io.formats import container
from pcadenoise.io.gzipped import unzipped, zipped_if_named
from pcadenoise.io.raw import RawArray
from pcadenoise.io.reordering import sorted_by
from pcadenoise.io.slabs import in_tiles

HOLDS = ("no_data",)
BLOCK_BYTES = 2880
STORED = {8: "uint8", 16: "int16", 32: "int32", 64: "int64", -32: "float32", -64: "float64"}  # by BITPIX
# The other integers are stored with their top bit flipped, which these values of BZERO declare.
FLIPPED = {"int8": -(2**7), "uint16": 2**15, "uint32": 2**31, "uint64": 2**63}
AXIS_TYPES = dict.fromkeys(("FREQ", "ENER", "WAVN", "VRAD", "WAVE", "VOPT", "ZOPT", "AWAV", "VELO", "FELO"), "C")
AXIS_TYPES |= {"RGB": "S", "TIME": "T", "UTC": "T", "STOK": "R"}
# What --strip keeps: world coordinates, units, exposure and the detector's response.
IMPERSONAL = re.compile(
    r"(CTYPE|CUNIT|CRVAL|CRPIX|CDELT|CROTA)\d+[A-Z]?|(CD|PC|PV|PS)\d+_\d+[A-Z]?|[AB]P?_(ORDER|\d+_\d+)"
    r"|(WCSAXES|LONPOLE|LATPOLE|RADESYS|EQUINOX|SPECSYS|RESTFRQ|RESTWAV)[A-Z]?|RESTFREQ|RADECSYS|EPOCH"
    r"|BSCALE|BZERO|BUNIT|BMAJ|BMIN|BPA|EXPTIME|EXPOSURE|E?GAIN|RDNOISE|SATURATE|FILTER|BAYERPAT|ROWORDER"
)


@dataclass(frozen=True)
class Recoded:
    """Samples that pass through `recode` on their way from the file or into it."""

    stored: Any
    dtype: np.dtype[Any]
    recode: Callable[[Array], Array]

    @property
    def shape(self) -> Shape:
        return tuple(self.stored.shape)

    def __getitem__(self, key: Key) -> Array:
        return self.recode(np.asarray(self.stored[key]))

    def __setitem__(self, key: Key, block: Array) -> None:
        self.stored[key] = self.recode(block)


def read(path: Path) -> Data:
    plain, metadata = unzipped(container(path)), dict[str, Any]()
    # astropy warns of each card that it mends.
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(plain, memmap=False, do_not_scale_image_data=True) as units,
    ):
        chosen = _chosen(units, path)
        unit, header = units[chosen], units[chosen].header.copy()
        dtype = np.dtype(STORED[header["BITPIX"]])
        if isinstance(unit, fits.CompImageHDU):
            samples: Any = unit.data.astype(dtype, copy=False)
        else:
            samples = RawArray(plain, unit.fileinfo()["datLoc"], unit.shape, dtype, ">").checked()
        _carry_other_units(plain, chosen, metadata)
        scale, zero, blank = header.get("BSCALE", 1), header.get("BZERO", 0), header.get("BLANK")
        if dtype.kind != "f" and scale == 1 and zero == FLIPPED.get(_other_sign(dtype).name):
            samples, blank = Recoded(samples, _other_sign(dtype), _flip), blank if blank is None else blank + int(zero)
            zero = 0
        if blank is not None and dtype.kind != "f":
            metadata["no_data"] = blank
        metadata |= scaling_note(scale, zero) | {"fits": _own_cards(header, scale, zero, metadata)}
    return Data(samples, _axes(header, samples.shape), metadata)


def write(path: Path, data: Data) -> None:
    if "fits" not in data.metadata:
        data = sorted_by(data, ["YX".find(letter) for letter in data.axes])
    others = [unit for _, unit in carried(data.metadata, "fits")]
    # The image takes the first place if the unit that had it is gone.
    has_primary = bool(others) and others[0]["content"].startswith(b"SIMPLE")
    before = sum(unit["is_before"] for unit in others) if has_primary else 0
    stored = _other_sign(data.dtype) if data.dtype.name in FLIPPED else data.dtype
    with warnings.catch_warnings(action="ignore"):
        header = _header(data, stored, is_primary=not has_primary).tostring().encode("ascii")
    with zipped_if_named(path) as plain:
        plain.write_bytes(b"".join(unit["content"] for unit in others[:before]) + header)
        target = RawArray(plain, plain.stat().st_size, data.shape, stored, ">").reserved()
        recode = _flip if data.dtype.name in FLIPPED else partial(_with_nan, data.no_data if alters(data) else None)
        in_tiles(data).store(Recoded(target, data.dtype, recode))
        with plain.open("ab") as file:
            file.writelines([bytes(-target.nbytes % BLOCK_BYTES), *(unit["content"] for unit in others[before:])])


def objection(data: Data) -> str | None:
    if "fits" not in data.metadata and len(data.axes) > 1 and not {"Y", "X"} <= set(data.axes):
        return "a signal of several channels"
    return f"{data.dtype.name} samples" if data.dtype.name in ("bool", "float16") else None


def alters(data: Data) -> bool:
    """Among floats, only NaN can mark a gap."""
    return data.dtype.kind == "f" and data.no_data is not None


def strip(metadata: dict[str, Any]) -> dict[str, Any]:
    cards = fits.Header.fromstring(metadata["fits"]).items()
    kept = fits.Header([(keyword, value) for keyword, value in cards if IMPERSONAL.fullmatch(keyword)])
    return metadata | {"fits": kept.tostring(endcard=False, padding=False)}


def _chosen(units: Any, path: Path) -> int:
    """The image that the path names or numbers; else the primary one, the only one, or the only one named SCI."""
    file = container(path)
    images = [index for index, unit in enumerate(units) if unit.is_image and unit.shape and all(unit.shape)]
    if path != file:
        found = [index for index in images if path.name.upper() in (str(index), units[index].name.upper())]
    elif images[:1] == [0]:
        found = [0]
    else:
        found = [index for index in images if units[index].name == "SCI"] or images
    if len(found) != 1:
        names = [units[index].name for index in images]
        ask_for_member(
            file,
            [
                name if name and names.count(name) == 1 else str(index)
                for index, name in zip(images, names, strict=True)
            ],
        )
    return found[0]


def _carry_other_units(plain: Path, chosen: int, metadata: dict[str, Any]) -> None:
    bytes_left = MOST_CARRIED_BYTES
    with plain.open("rb") as file, fits.open(plain, memmap=False, disable_image_compression=True) as units:
        for index, unit in enumerate(units):
            place, label = unit.fileinfo(), f"unit {unit.name or index}"
            size = place["datLoc"] + place["datSpan"] - file.seek(place["hdrLoc"])
            if index != chosen and size > bytes_left:
                leave_out(f"FITS {label}")
            elif index != chosen:
                if len(content := file.read(size)) <= size - BLOCK_BYTES:  # some writers only omit the last padding
                    raise PcaDenoiseError(CUT_SHORT)
                carry(metadata, "fits", label, {"is_before": index < chosen, "content": content.ljust(size, b"\0")})
                bytes_left -= size


def _own_cards(header: Any, scale: float, zero: float, metadata: dict[str, Any]) -> str:
    """The cards that do not follow from the samples' shape, type and bytes. The provenance moves to the metadata."""
    if "CHECKSUM" in header or "DATASUM" in header:
        leave_out("FITS checksums")
    cards = [
        card
        for card in header.copy(strip=True).cards
        if card.keyword not in ("BLANK", "CHECKSUM", "DATASUM")
        and not (card.keyword == "HISTORY" and card.value and not provenance.take_from(card.value, metadata))
    ]
    scaling = [("BSCALE", scale), ("BZERO", zero)] if (scale, zero) != (1, 0) else []
    return str(fits.Header([*scaling, *cards]).tostring(endcard=False, padding=False))


def _axes(header: Any, shape: Shape) -> str:
    """An axis is what its CTYPE says. The first two without one are columns and rows, and the next is depth."""
    if len(shape) <= 2:
        return "T" if len(shape) == 1 else "YX"
    letters, untyped = "", iter("XYZ")
    for number, extent in enumerate(reversed(shape), 1):
        letter = AXIS_TYPES.get(str(header.get(f"CTYPE{number}", "")).upper()[:4])
        letters = (letter if letter and extent <= MAX_CHANNELS else next(untyped, "R")) + letters
    return letters


def _header(data: Data, stored: np.dtype[Any], *, is_primary: bool) -> Any:
    bits = next(bits for bits, name in STORED.items() if name == stored.name)
    sizes = [(f"NAXIS{number}", extent) for number, extent in enumerate(reversed(data.shape), 1)]
    first = ("SIMPLE", True) if is_primary else ("XTENSION", "IMAGE")
    last = [("EXTEND", True)] if is_primary else [("PCOUNT", 0), ("GCOUNT", 1)]
    own = fits.Header.fromstring(data.metadata.get("fits", ""))
    header = fits.Header([first, ("BITPIX", bits), ("NAXIS", len(sizes)), *sizes, *last, *own.cards])
    if "S" in data.axes[:-2]:
        header.setdefault(f"CTYPE{len(data.axes) - data.axes.index('S')}", "RGB")
    if shift := FLIPPED.get(data.dtype.name, 0):
        scale = header.setdefault("BSCALE", 1)
        header["BZERO"] = header.get("BZERO", 0) + shift * scale
    if data.no_data is not None and data.dtype.kind != "f":
        header["BLANK"] = int(data.no_data) - shift
    for line in data.metadata.get("provenance", []):
        header.add_history(line)
    return header


def _other_sign(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"{'u' if dtype.kind == 'i' else 'i'}{dtype.itemsize}")


def _flip(block: Array) -> Array:
    """Signed integers as unsigned ones in the same order, or the reverse."""
    top_bit = np.array(1 << 8 * block.itemsize - 1, f"u{block.itemsize}")
    return (block.view(top_bit.dtype) ^ top_bit).view(_other_sign(block.dtype))


def _with_nan(no_data: float | None, block: Array) -> Array:
    return block if no_data is None else np.where(block == no_data, math.nan, block)
