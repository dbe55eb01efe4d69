"""A Zarr 3 codec that stores each chunk as a .pcaz file. Zarr finds it by its entry point, with no import."""

import asyncio
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.data import SPACE_LETTERS, Data, as_data, find_channel_axis, name_axes
from pcadenoise.core.dimensions import POSITION
from pcadenoise.core.errors import OptionError, PcaDenoiseError
from pcadenoise.core.tasks import Task, run_alone
from pcadenoise.jobs.compress import compress, compression_pipeline
from pcadenoise.jobs.decompress import decompress

try:
    from zarr.abc.codec import ArrayBytesCodec
    from zarr.registry import register_codec
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pcadenoise.zarr needs an extra: pip install 'pcadenoise[zarr]'") from error

NAME = "pcadenoise"
LOSSLESS: dict[str, Any] = {"max_error": 0}
NOT_RATES = ("axes", "alpha", "no_data")
# A codec is not shown the attribute in which xarray declares a gap's value, so the customary ones are kept exactly.
USUAL_MARKERS = (-999, -9999, -99999, -32767, -32768, 32767, 65535, 1 - 2**31, -(2**31), 2**32 - 1)
LEAST_FLOAT_MARKER = 1e19  # in magnitude: 1e20, netCDF's 9.97e36 and the ends of float32


@dataclass(frozen=True, kw_only=True)
class Codec(ArrayBytesCodec):
    """A Zarr 3 serializer that keeps one of `compress`'s promises in every chunk.

    Parameters
    ----------
    max_error, psnr, within_noise, quality, size, k, variance, patch : optional
        The rate, as in `pcadenoise.compress`, for each chunk on its own. With none, the store is lossless.
    axes : str, optional
        A letter for each axis, as in `pcadenoise.Data`. By default they are guessed from the chunks' shape.
    alpha : bool
        Whether the last channel is opacity, which is kept exactly. A chunk must then hold all the channels.
    no_data : float, optional
        A value that marks gaps, and is kept exactly. So are NaN, a fill value other than 0, and customary markers
        such as -9999.

    Examples
    --------
    >>> import zarr
    >>> from pcadenoise.zarr import Codec
    >>> ramp = np.add.outer(np.arange(50), np.arange(70)).astype("uint16")
    >>> stored = zarr.create_array(
    ...     "ramp.zarr", shape=ramp.shape, dtype=ramp.dtype, serializer=Codec(max_error=2), compressors=None
    ... )
    >>> stored[:] = ramp
    >>> bool(abs(zarr.open("ramp.zarr")[:] - ramp.astype(int)).max() <= 2)
    True
    """

    is_fixed_size = False

    max_error: float | None = None
    psnr: float | None = None
    within_noise: float | None = None
    quality: float | None = None
    size: int | str | None = None
    k: int | Literal["auto"] | None = None
    variance: float | None = None
    patch: int | Sequence[int] | None = None
    axes: str | None = None
    alpha: bool = False
    no_data: float | None = None

    def __post_init__(self) -> None:
        if isinstance(self.patch, list):  # as JSON gives it back; Zarr hashes its codecs
            object.__setattr__(self, "patch", tuple(self.patch))
        compression_pipeline(**self.rate)

    @property
    def rate(self) -> dict[str, Any]:
        """The keywords that `compress` is given."""
        return {name: value for name, value in self._settings.items() if name not in NOT_RATES} or dict(LOSSLESS)

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(**data.get("configuration", {}))

    def to_dict(self) -> dict[str, Any]:
        return {"name": NAME, "configuration": self._settings}

    def validate(self, *, shape: Shape, dtype: Any, chunk_grid: Any) -> None:
        if self.axes is not None and len(self.axes) != len(shape):
            raise OptionError(f"the axes {self.axes!r} do not fit an array of shape {shape}")
        as_data(np.zeros(1, _native(dtype)))  # which refuses what is not real numbers

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError  # Zarr's way to say that the size depends on the samples

    # Zarr works on several chunks at once, and may be waited for by our own pool, so each chunk keeps to its thread.
    async def _encode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        task = Task(self._encode, chunk_data.as_numpy_array(), chunk_spec.fill_value)
        return chunk_spec.prototype.buffer.from_bytes(await asyncio.to_thread(run_alone, task))

    async def _decode_single(self, chunk_data: Any, chunk_spec: Any) -> Any:
        task = Task(_decode, chunk_data.to_bytes(), chunk_spec.shape, _native(chunk_spec.dtype), chunk_spec.fill_value)
        return chunk_spec.prototype.nd_buffer.from_numpy_array(await asyncio.to_thread(run_alone, task))

    @property
    def _settings(self) -> dict[str, Any]:
        given = ((name, value) for name, value in vars(self).items() if value is not None and value is not False)
        return {name: np.asarray(value).tolist() for name, value in given}

    def _encode(self, chunk: Array, fill: Any) -> bytes:
        chunk = np.atleast_1d(chunk)
        axes = _axes_of_chunk(chunk.shape, self.axes)
        samples = _without_padding(chunk, fill, find_channel_axis(axes) if self.alpha else None)
        marker = None if self.rate == LOSSLESS else self._marker(samples, fill)
        data = Data(samples, axes, {} if marker is None else {"no_data": marker}, self.alpha)
        try:
            return compress(data, **self.rate)
        except OptionError:
            if samples.shape == chunk.shape:
                raise
            return compress(data, **LOSSLESS)  # a sliver at the edge may be too small for the patch or for k

    def _marker(self, samples: Array, fill: Any) -> float | None:
        if self.no_data is not None:
            return self.no_data
        if fill and math.isfinite(fill):
            return np.asarray(fill).item()
        ends = (extreme.reduce(samples, axis=None).item() for extreme in (np.fmin, np.fmax))
        return next((end for end in ends if end in USUAL_MARKERS or LEAST_FLOAT_MARKER < abs(end) < math.inf), None)


register_codec(NAME, Codec)


def write_compressed(path: str | Path, data: Any, *, force: bool = False, **rate: Any) -> dict[str, Any]:
    """Write a Zarr store whose chunks are compressed with `Codec`, whole or not at all.

    Parameters
    ----------
    path : str or Path
        The store. A name that ends in `.ome.zarr` makes an OME-Zarr image.
    data : array or Data
        Its axes, gaps and metadata are stored too.
    force : bool
        Whether to replace an existing store.
    **rate
        The keywords of `pcadenoise.compress`, but for `size`. With none, the store is lossless.

    Returns
    -------
    dict
        The store's `bytes`, the `ratio` of the samples' bytes to those, and the `rate` in words.

    Examples
    --------
    >>> from pcadenoise.zarr import write_compressed
    >>> write_compressed("flat.zarr", np.ones((200, 300), "uint16"), max_error=1)["rate"]
    'max_error 1'
    """
    from pcadenoise import io

    record, rate = as_data(data), {name: value for name, value in rate.items() if value is not None}
    is_denoised = rate.pop("denoise", False)
    if io.split_name(path)[1].lower() not in (".zarr", ".ome.zarr"):
        raise OptionError(f"the name of a Zarr store ends in .zarr, unlike {path}")
    if unfit := sorted(rate.keys() - ({each.name for each in dataclasses.fields(Codec)} - {"size", *NOT_RATES})):
        raise OptionError(f"{unfit[0]} needs a .pcaz file: a Zarr store's chunks are compressed one by one")
    codec = Codec(**rate)
    is_lossless = codec.rate == LOSSLESS
    if is_denoised:
        from pcadenoise.jobs.denoise import denoising_run

        record = denoising_run(record).record()
    if not is_lossless:
        record = io.with_provenance(record, "compress", **rate)
    header = record.metadata.get("zarr", {}) | {"codec": codec.to_dict()}
    io.write(path, record.replace(metadata=record.metadata | {"zarr": header}), force=force)
    size = sum(file.stat().st_size for file in Path(path).rglob("*") if file.is_file())
    words = "lossless" if is_lossless else ", ".join(f"{name} {_shown(value)}" for name, value in rate.items())
    return {"bytes": size, "ratio": math.prod(record.shape) * record.dtype.itemsize / size, "rate": words}


def _axes_of_chunk(shape: Shape, given: str | None) -> str:
    """An axis of length 1 counts as a position, so that one frame of a movie is coded as a picture."""
    if given is None:
        guessed = iter(name_axes(tuple(extent for extent in shape if extent > 1)))
        given = "".join(next(guessed) if extent > 1 else "Q" for extent in shape)
    is_flat = (extent == 1 and letter in SPACE_LETTERS for extent, letter in zip(shape, given, strict=True))
    axes = "".join(POSITION if flat else letter for flat, letter in zip(is_flat, given, strict=True))
    return axes if set(axes) & set(SPACE_LETTERS) else given


def _without_padding(chunk: Array, fill: Any, alpha_axis: int | None) -> Array:
    """Zarr pads a chunk at the array's edge with the fill value, which must not count in a PSNR or a noise level."""
    bits = np.dtype(f"u{chunk.itemsize}")
    is_sample = chunk.view(bits) != np.array(fill, chunk.dtype).view(bits)
    if is_sample.flat[-1] or not is_sample.any():
        return chunk
    kept = []
    for axis in range(chunk.ndim):
        others = tuple(other for other in range(chunk.ndim) if other != axis)
        end = np.flatnonzero(is_sample.any(axis=others))[-1] + 1
        kept.append(slice(None if axis == alpha_axis else end))
    return chunk[tuple(kept)]


def _decode(content: bytes, shape: Shape, dtype: np.dtype[Any], fill: Any) -> Array:
    samples = np.asarray(decompress(content))
    full = shape or (1,)
    if samples.ndim != len(full) or np.greater(samples.shape, full).any() or samples.dtype.name != dtype.name:
        raise PcaDenoiseError(f"a chunk holds {samples.shape} {samples.dtype.name}, and not {shape} {dtype.name}")
    if samples.shape != full:
        samples = np.pad(
            samples, [(0, end - extent) for end, extent in zip(full, samples.shape, strict=True)], constant_values=fill
        )
    return samples.reshape(shape)


def _native(dtype: Any) -> np.dtype[Any]:
    """Zarr 3.1 and later have data types of their own."""
    return dtype.to_native_dtype() if hasattr(dtype, "to_native_dtype") else np.dtype(dtype)


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
