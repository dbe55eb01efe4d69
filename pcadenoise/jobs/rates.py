"""Real bytes against PSNR: .pcaz files beside JPEG, WebP and AVIF."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import numpy as np
from PIL import Image, features

from pcadenoise.core.arrays import Array, Shape
from pcadenoise.core.basis import Basis
from pcadenoise.core.excerpt import central_region
from pcadenoise.core.layout import MAX_CHANNELS
from pcadenoise.core.metrics import Errors
from pcadenoise.core.threads import thread_map
from pcadenoise.jobs.compress import compression_pipeline
from pcadenoise.pipeline import Run, Stage
from pcadenoise.stages.analysis import size_of

SAMPLE_VALUES = 3 * 2**18  # a colour 512×512; some twenty files are made, so of larger data only the centre goes in
WHOLE_VALUES = 2**22  # up to here one more file is made of all the data, in the time that a smaller centre saves
PHOTO_TARGETS = (29, 35, 41)  # dB, for 8-bit data
MEASUREMENT_TARGETS = (30, 40, 50, 60)
MOST_PIXELS_A_SIDE = 16383  # WebP's limit

# Pillow's options for each codec, at its best for PSNR within its usual effort, and the qualities to try.
PEERS: dict[str, tuple[dict[str, Any], tuple[int, ...]]] = {
    "AVIF": ({"speed": 6, "subsampling": "4:4:4", "advanced": {"tune": "psnr"}, "max_threads": 1}, (20, 50, 80)),
    "WebP": ({"method": 4}, (10, 60, 90)),
    "JPEG": ({"optimize": True}, (10, 25, 50, 75, 88, 95)),
}


@dataclass(frozen=True)
class Rate:
    """One compressed file. `psnr` is that of what it decodes to, and None if that is exact."""

    codec: str
    setting: int
    bytes: int
    psnr: float | None


@dataclass(frozen=True)
class MeasureRates(Stage):
    """Compress the bare samples in several ways.

    Sets `run.rates`; `run.rate_sample`, the shape that they are of; and `run.rates_by_k`, the files that
    `compress -k` makes of all the data.
    """

    basis: Basis | None = None  # one that was fitted before

    def __call__(self, run: Run) -> Run:
        data, count = run.data, math.prod(run.data.shape)
        sample = data.read(central_region(data, _sample_shape(data.space, data.channels)))
        options: dict[str, Any] = {"patch": size_of(run)} if self.basis is None else {"basis": self.basis}
        extra: list[Callable[[], Rate]] = []
        can_store = run.patches.channels <= MAX_CHANNELS
        if can_store and sample.size < count <= WHOLE_VALUES and not data.batch:
            extra.append(partial(_own_rate, np.asarray(data), "k", k=run.opening_k, **options))
        targets = PHOTO_TARGETS if sample.itemsize == 1 else MEASUREMENT_TARGETS
        own: list[Callable[[], Rate]] = [partial(_own_rate, sample, "psnr", psnr=target) for target in targets]
        own += [partial(_own_rate, sample, "k", k=k, **options) for k in _ranks(run, sample.shape) if can_store]
        rates = list(thread_map(operator.call, [*extra, *_peer_trials(sample), *own]))
        of_all = rates if sample.size == count else rates[: len(extra)]
        by_k = {rate.setting: rate for rate in of_all if rate.codec == "compress -k"}
        return run.replace(rates=rates[len(extra) :], rate_sample=sample.shape, rates_by_k=by_k)


def _sample_shape(space: Shape, channels: int) -> Shape:
    """All of `space`, if it fits, or else with its longest axes cut until half as much would."""
    shape = np.array(space)
    most = SAMPLE_VALUES if shape.prod() * channels <= SAMPLE_VALUES else SAMPLE_VALUES // 2
    while shape.prod() * channels > most:
        shape[shape.argmax()] = shape.max() * 15 // 16
    return tuple(shape.tolist())


def _ranks(run: Run, shape: Shape) -> list[int]:
    """A low and a high step, and the one that the report opens at, as far as a sample of `shape` has the patches."""
    patches, steps = math.prod(np.floor_divide(shape[:-1], run.grid.size)), [step.k for step in run.steps]
    chosen = {steps[len(steps) // 4], steps[len(steps) * 2 // 3], run.opening_k}
    return sorted(k for k in chosen if k <= patches)


def _own_rate(sample: Array, option: str, **options: Any) -> Rate:
    run = compression_pipeline(**options).run(sample, channel_axis=-1)
    codec = "compress -k" if option == "k" else f"compress --{option}"
    return Rate(codec, options[option], run.encoded.size, run.measures["psnr"])


def _peer_trials(sample: Array) -> Iterator[Callable[[], Rate]]:
    is_picture = sample.ndim == 3 and sample.shape[-1] in (1, 3) and max(sample.shape) <= MOST_PIXELS_A_SIDE
    if is_picture and sample.dtype == np.uint8:
        for codec, (_, qualities) in PEERS.items():
            if codec == "JPEG" or features.check(codec.lower()):
                yield from (partial(_peer_rate, sample, codec, quality) for quality in qualities)


def _peer_rate(sample: Array, codec: str, quality: int) -> Rate:
    picture, file = Image.fromarray(sample[..., 0] if sample.shape[-1] == 1 else sample), BytesIO()
    picture.save(file, codec, quality=quality, **PEERS[codec][0])
    decoded = np.asarray(Image.open(file).convert(picture.mode)).reshape(sample.shape)
    return Rate(codec, quality, len(file.getvalue()), Errors.of(sample, decoded).measures(255)["psnr"])
