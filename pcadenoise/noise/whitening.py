"""The way from samples to planes whose noise is independent and of variance 1, and the way back."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.noise.means import Shift, lost_light, measured_levels
from pcadenoise.noise.stabiliser import Stabiliser

BLOTCH = 4  # noise that channels share has been through a camera, whose colour blotches are about this wide
FURTHEST_MOVE = 10  # times the highest level: no noise is that large


@dataclass(frozen=True, eq=False, repr=False)
class Whitening:
    """The part of a `NoiseModel` that concerns one position at a time."""

    brightness: Array
    levels: Array
    sigmas: Array
    mixing: Array | None = None
    shift: Shift | None = field(default=None, kw_only=True)

    @property
    def is_uniform(self) -> bool:
        """Whether the level is the same at every brightness."""
        return len(self.levels) == 1

    @cached_property
    def unmixing(self) -> Array | None:
        """The inverse of `mixing`."""
        return None if self.mixing is None else np.linalg.inv(self.mixing)

    def whiten(self, block: Array) -> Array:
        """(*space, channels) → float32 planes whose noise is independent, and of variance 1 at every brightness."""
        stable = self.stabilise(block - _typical(block) if self.is_uniform else block).astype(np.float32)
        return _mixed(stable, self.mixing)

    def stabilise(self, block: Array) -> Array:
        """(..., channels) → the same channels in float64, with noise of variance 1. Those without noise become 0."""
        if self.is_uniform:
            return block / np.where(self.sigmas > 0, self.levels[0], np.inf)
        stable = np.zeros(block.shape)
        for channel, stabiliser in self._stabilisers.items():
            stable[..., channel] = stabiliser.forward(block[..., channel])
        return stable

    def restore(self, planes: Array, noisy: Array) -> Array:
        """Denoised planes → float64 in the data's units, without bias. `noisy` is the block that they came from."""
        stable = _mixed(planes, self.unmixing)
        restored = stable * self.levels[0] + _typical(noisy) if self.is_uniform else np.empty(stable.shape)
        for channel in np.flatnonzero(self.sigmas).tolist() if self.shift or not self.is_uniform else ():
            values = restored[..., channel]
            if self.is_uniform:
                variances = np.ones(values.shape, np.float32)
            else:
                variances = self._stabilisers[channel].invert_into(stable[..., channel], values)
            self._remove_bias(values, noisy[..., channel], variances, self.levels[:, channel].max())
        silent = self.sigmas == 0
        restored[..., silent] = noisy[..., silent]
        return restored

    @cached_property
    def _stabilisers(self) -> dict[int, Stabiliser]:
        noisy = np.flatnonzero(self.sigmas).tolist()
        return {channel: Stabiliser(self.brightness[:, channel], self.levels[:, channel] ** 2) for channel in noisy}

    def _remove_bias(self, values: Array, noisy: Array, variances: Array, level: float) -> None:
        # Where the curve is steep, an error that is small among stabilised values could become a large one.
        values -= noisy
        values.clip(-FURTHEST_MOVE * level, FURTHEST_MOVE * level, out=values)
        values += noisy
        least, most = float(np.nanmin(noisy)), float(np.nanmax(noisy))
        values.clip(least, most, out=values)
        is_shared = self.mixing is not None and np.count_nonzero(self.mixing) > len(self.mixing)
        values += lost_light(values, noisy, variances, BLOTCH if is_shared else 1)
        np.minimum(values, most, out=values)  # the brightest sample has the largest share
        if self.shift:
            values[...] = self.shift.removed_from(values, measured_levels(values, noisy, variances))


def _mixed(block: Array, mixing: Array | None) -> Array:
    if mixing is None:
        return block
    return (block.reshape(-1, len(mixing)) @ mixing.astype(np.float32)).reshape(block.shape)


def _typical(block: Array) -> Array:
    """A value near each channel's samples, in float64. With it taken off, float32 resolves noise on any offset."""
    some = block[tuple(slice(None, None, length // 5 + 1) for length in block.shape[:-1])].astype(float)
    return np.median(np.nan_to_num(some, posinf=0, neginf=0).reshape(-1, block.shape[-1]), axis=0)
