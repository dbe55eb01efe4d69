"""Reading and writing a file of any format."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Samples, whole
from pcadenoise.core.data import CHANNEL_LETTERS, ChannelAxis, Data, as_data
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.core.lazy import LazyArray, LazyFile
from pcadenoise.io import formats
from pcadenoise.io.atomic import whole_or_nothing
from pcadenoise.io.carried import Omission, collecting_omissions, not_held, report
from pcadenoise.io.failures import reading
from pcadenoise.io.formats import FORMATS, Format
from pcadenoise.io.storage import written_to
from pcadenoise.io.upgrade import upgraded

PICTURE_FORMATS = ("png", "jpeg", "webp", "avif", "bmp", "gif")
EXACT_FORMATS = ("png", "tiff", "wav", "flac", "npy")  # in order of preference; the last holds anything


def read(
    path: str | Path,
    *,
    channel_axis: ChannelAxis = "auto",
    lazy: bool = False,
    exclude: Sequence[str] = (),
    columns: Sequence[str] = (),
    encoding: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    separator: str | None = None,
) -> Data:
    """Read a picture, stack, cube or signal with its axes and metadata.

    Parameters
    ----------
    path : str or Path
        A file or a Zarr store. A picture or recording with the wrong extension is recognised by its content.
    channel_axis : int, None or "auto"
        The axis of the channels, or None if there is none. By default the file says.
    lazy : bool
        Leave the samples on disk, where the format allows, and read them when they are indexed as an array is.
    exclude, columns : sequence of str
        A CSV file's columns that are not channels, or the only ones that are.
    encoding : str, optional
        A CSV file's encoding, if it is not UTF-8.
    header : bool, optional
        Whether a CSV file's first row of numbers names its columns.
    decimal, separator : str, optional
        A CSV file's decimal mark, and the mark between its cells (or "tab" or "space").

    Returns
    -------
    Data
        Its `metadata["left_out"]`, if there is one, names what the file holds and the record does not.

    Examples
    --------
    >>> pca.write("ramp.png", np.arange(4800, dtype=np.uint16).reshape(60, 80))
    >>> data = pca.read("ramp.png")
    >>> data.axes, data.shape, data.dtype.name
    ('YX', (60, 80), 'uint16')
    """
    path = Path(path).absolute()
    options = {"lazy": lazy, "channel_axis": channel_axis, "exclude": exclude, "columns": columns}
    options |= {"encoding": encoding, "header": header, "decimal": decimal, "separator": separator}
    with reading(path), collecting_omissions() as omissions:
        found = formats.identify(path)
        data: Data = found.load().read(path, **{name: options[name] for name in found.options})
        samples = _indexable(data.samples) if lazy else whole(data.samples)
    report(omissions)
    metadata = data.metadata | {"format": found.name}
    if omissions:
        metadata["left_out"] = list(dict.fromkeys(name for name, _ in omissions))
    return as_data(data.replace(samples=samples, metadata=metadata), channel_axis)


def write(path: str | Path, data: Any, *, force: bool = False, jpeg_quality: int | None = None) -> None:
    """Write an array or a `Data`, whole or not at all, in the format that the extension names.

    Metadata for which the format has no place are named in a warning on the `pcadenoise` logger.

    Parameters
    ----------
    path : str or Path
        The file to make. A format that cannot hold the samples is refused, with those that can.
    data : array or Data
        Lazy samples are computed and written piece by piece.
    force : bool
        Replace a file that exists.
    jpeg_quality : int, optional
        For a JPEG, from 1 to 100. By default that of the JPEG which the data came from, and otherwise 98.

    Returns
    -------
    None

    Examples
    --------
    >>> pca.write("stack.tif", pca.Data(np.zeros((3, 60, 80), np.float32), "ZYX"))
    >>> pca.read("stack.tif").axes
    'ZYX'
    """
    path = Path(path)
    target = formats.named(path)
    record = _writable(path, data, target)
    if jpeg_quality is not None:
        record = _with_jpeg_quality(record, jpeg_quality)
    module = target.load()
    for existing in filter(Path.exists, written_to(path)):
        if not force:
            raise PcaDenoiseError(f"{existing} exists; replace it with --force (in Python, force=True)")
        if existing.is_dir() and not formats.is_zarr_store(existing):
            raise PcaDenoiseError(f"{existing} is a folder; choose another name")
    with whole_or_nothing(path) as temporary, collecting_omissions() as omissions:
        module.write(temporary, record)
    lost = not_held(record.metadata, target.name, getattr(module, "HOLDS", ())) + [name for name, _ in omissions]
    names = list(dict.fromkeys([*record.metadata.get("left_out", []), *lost]))
    if not report([Omission(name, path) for name in names]) and names:
        logging.getLogger("pcadenoise").warning("Left out of %r: %r", path.name, names)


def check_writable(path: str | Path, data: Any) -> None:
    """Refuse a format that cannot hold the data, naming those that can."""
    _writable(Path(path), data, formats.named(Path(path)))


def is_exact(path: str | Path, data: Data) -> bool:
    """Whether a file of that name would hold the samples exactly."""
    return _holds_exactly(formats.named(Path(path)), data)


def exact_extension(data: Data) -> str:
    """The source's format if it holds the samples exactly, else the most widely read one that does."""
    source = data.metadata.get("format", "")
    names = (source, *EXACT_FORMATS) if source in FORMATS else EXACT_FORMATS
    exact = next(FORMATS[name] for name in names if _holds_exactly(FORMATS[name], data))
    return extension_for(exact.extensions[0], data)


def extension_for(name: str, data: Data) -> str:
    """The extension for what a user calls a format, such as `png`, `tif` or `envi`. An OME stack's is `.ome.tif`."""
    name = name.lower().lstrip(".")
    extension = f".{name}"
    if formats.for_extension(extension) is None:
        if name not in FORMATS:
            raise OptionError(f"there is no format {name!r}; choose from {', '.join(FORMATS)}")
        extension = FORMATS[name].extensions[0]
    return f".ome{extension}" if extension in (".tif", ".tiff") and "ome" in data.metadata else extension


def _indexable(samples: Samples) -> Samples:
    return samples if isinstance(samples, np.ndarray | LazyArray) else LazyFile(samples)


def _writable(path: Path, data: Any, target: Format) -> Data:
    record = _as_record(data, target)
    if objection := target.load().objection(record):
        others = ", ".join(each.extensions[0] for each in formats.GENERAL if _holds(each, _as_record(data, each)))
        raise PcaDenoiseError(f"{target.title} cannot hold {objection}; write {path.name} as one of {others}")
    return record


def _as_record(data: Any, target: Format) -> Data:
    """Fit a bare array to the format.

    Two axes are a picture if it holds no signal. In a picture format a second or fourth channel is alpha, and an axis
    before the rows is time.
    """
    record = as_data(data)
    if isinstance(data, Data):
        return formats.converted(record.replace(metadata=upgraded(record.metadata)), target)
    if len(record.axes) == 2 and target.name in (*PICTURE_FORMATS, "tiff", "envi"):
        return record.replace(axes="YX")
    if target.name not in PICTURE_FORMATS:
        return record
    has_channels = record.axes[-1] in CHANNEL_LETTERS
    axes = record.axes.replace("Z", "T") if has_channels and len(record.axes) == 4 else record.axes
    return record.replace(axes=axes, alpha=has_channels and record.shape[-1] in (2, 4))


def _with_jpeg_quality(data: Data, quality: int) -> Data:
    if quality not in range(1, 101):
        raise OptionError(f"the JPEG quality is a whole number from 1 to 100, not {quality!r}")
    return data.replace(metadata=data.metadata | {"jpeg": data.metadata.get("jpeg", {}) | {"quality": int(quality)}})


def _holds(candidate: Format, data: Data) -> bool:
    with suppress(PcaDenoiseError):  # its extra is not installed
        return candidate.load().objection(data) is None
    return False


def _holds_exactly(candidate: Format, data: Data) -> bool:
    return _holds(candidate, data) and not getattr(candidate.load(), "alters", lambda _: False)(data)
