"""The noise model: level against brightness, covariance between channels, and spatial correlation."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError, PcaDenoiseError, check_number
from pcadenoise.noise import description
from pcadenoise.noise.stabiliser import Stabiliser, with_knots

FILE_KIND = "pcadenoise noise model 1"
FURTHEST_MOVE = 10  # times the highest level: no noise is that large
MEAN_REACH = {1: 1025, 2: 25, 3: 9}  # by axes of space: a box wide enough to hold next to no noise


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel:
    """What the noise is like. White noise is the case of one knot, no mixing and no spectrum.

    `levels` (knots, channels) is the noise's standard deviation at each ascending `brightness`; between knots the
    variance is linear. A channel whose levels are 0 has no noise. `sigmas` (channels,) is the typical level.
    `mixing` (channels, planes) turns the stabilised channels into planes whose noise is independent, of variance 1.
    `spectrum` (*frequencies, planes) is each plane's noise power, in even steps from frequency 0 to Nyquist.
    `unevenness`, from 0 to 1, is how far a camera or JPEG has reworked the noise, which leaves more of it near detail.
    `peak` is the range of the data, against which the noise is called light or heavy.
    """

    brightness: Array
    levels: Array
    sigmas: Array
    mixing: Array | None = None
    spectrum: Array | None = None
    unevenness: float = 0.0
    peak: float = 0.0
    pauses: float | None = None
    parts: tuple["NoiseModel", ...] = ()

    @classmethod
    def white(cls, sigma: float | Sequence[float] | Array, channels: int = 1) -> "NoiseModel":
        """Noise of one level everywhere. `sigma` is one number, or one for each channel."""
        given = np.ravel(np.array(sigma, dtype=object))
        for value in given:
            check_number("sigma", value)
        if len(given) not in (1, channels):
            raise OptionError(f"sigma has {len(given)} values for {channels} channel(s): give one, or one for each")
        sigmas = np.broadcast_to(given.astype(float), channels)
        return cls(np.zeros((1, channels)), sigmas[None], sigmas)

    @classmethod
    def joined(cls, models: Sequence["NoiseModel"]) -> "NoiseModel":
        """One model of independent channels, from a one-channel model for each."""
        if len(models) == 1:
            return models[0]
        knots = max(len(model.levels) for model in models)
        curves = [with_knots(model.brightness[:, 0], model.levels[:, 0], knots) for model in models]
        brightness, levels = np.transpose(curves, (1, 2, 0))
        spectra, spectrum = [model.spectrum for model in models if model.spectrum is not None], None
        if spectra:
            flat = np.ones_like(spectra[0])
            spectrum = np.concatenate([flat if each.spectrum is None else each.spectrum for each in models], axis=-1)
        sigmas, peak = np.concatenate([model.sigmas for model in models]), max(model.peak for model in models)
        return cls(brightness, levels, sigmas, spectrum=spectrum, peak=peak, parts=tuple(models))

    def of_channel(self, channel: int) -> "NoiseModel":
        """The model of one channel on its own."""
        if self.parts:
            return self.parts[channel]
        if self.channels == 1:
            return self
        shares = np.eye(self.channels) if self.mixing is None else np.linalg.inv(self.mixing) ** 2
        shares = shares[:, [channel]] / shares[:, channel].sum()
        own = (self.brightness[:, [channel]], self.levels[:, [channel]], self.sigmas[[channel]])
        return NoiseModel(*own, spectrum=None if self.spectrum is None else self.spectrum @ shares, peak=self.peak)

    @property
    def sigma(self) -> float:
        """The noise's standard deviation in the data's units: the root mean square over the channels."""
        most = self.sigmas.max() or 1
        return float(most * np.sqrt(np.mean((self.sigmas / most) ** 2)))

    @property
    def channels(self) -> int:
        return len(self.sigmas)

    @property
    def is_silent(self) -> bool:
        return not self.sigmas.any()

    @property
    def is_white(self) -> bool:
        """Whether the noise of neighbouring samples is independent."""
        return self.spectrum is None

    @property
    def is_uniform(self) -> bool:
        """Whether the level is the same at every brightness."""
        return len(self.levels) == 1

    @cached_property
    def correlation(self) -> Array | None:
        """Each plane's autocorrelation, (*lags, planes) with lag 0 in the centre; None for white noise."""
        return None if self.spectrum is None else _autocorrelation(self.spectrum)

    def in_dimensions(self, count: int) -> "NoiseModel":
        """The model for data with `count` axes of space. A picture's model serves each slice of a stack."""
        if self.spectrum is None or self.spectrum.ndim - 1 == count:
            return self
        if self.parts:
            return self.joined([part.in_dimensions(count) for part in self.parts])
        if count == 3 == self.spectrum.ndim:
            return dataclasses.replace(self, spectrum=self.spectrum[None])
        if count == 2 and self.spectrum.ndim == 4:
            return dataclasses.replace(self, spectrum=self.spectrum.mean(axis=0))
        raise PcaDenoiseError("the noise of a signal and that of a picture do not mix: give noise of the input's kind")

    def variance(self, noisy: Array, denoised: Array | None = None) -> Array:
        """The noise's expected variance at each sample of a block (*space, channels), in the data's units.

        `denoised`, if given, tells each sample's brightness more exactly than `noisy` does.
        """
        values = noisy if denoised is None else denoised
        curves = zip(np.moveaxis(values, -1, 0), self.brightness.T, self.levels.T**2, strict=True)
        return np.stack([np.interp(*curve) for curve in curves], axis=-1)

    def whiten(self, block: Array) -> Array:
        """(*space, channels) → float32 planes whose noise is independent, and of variance 1 at every brightness."""
        stable = self.stabilise(block - _typical(block) if self.is_uniform else block).astype(np.float32)
        return stable if self.mixing is None else stable @ self.mixing.astype(np.float32)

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
        stable = planes if self.mixing is None else planes @ np.linalg.inv(self.mixing).astype(np.float32)
        if self.is_uniform:
            restored = stable * self.levels[0] + _typical(noisy)
        else:
            restored = np.empty(stable.shape)
            for channel in self._stabilisers:
                restored[..., channel] = self._restore_channel(channel, stable[..., channel], noisy[..., channel])
        silent = self.sigmas == 0
        restored[..., silent] = noisy[..., silent]
        return restored

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON."""
        Path(path).write_text(json.dumps({"kind": FILE_KIND, **self._fields()}) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "NoiseModel":
        """Read a model that `save` wrote."""
        try:
            fields = json.loads(Path(path).read_bytes())
            if fields.pop("kind", None) != FILE_KIND:
                raise ValueError("it is of another kind or version")
            model = cls._from_fields(fields)
        except OSError as error:
            raise PcaDenoiseError(f"cannot read the noise model {path}: {error.strerror}") from error
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
            raise PcaDenoiseError(f"{path} is not a saved noise model, or is damaged: {error}") from error
        return model

    def __str__(self) -> str:
        if self.is_silent:
            return "no noise" + description.pauses(self.pauses)
        loudest = self.sigmas.argmax()
        traits = [
            description.grain(self.spectrum, self.correlation),
            description.colour(self.mixing, self.spectrum),
            description.level(self.brightness[:, loudest], self.levels[:, loudest], self.is_white, False),
        ]
        strength = description.strength(self.sigma, self.sigmas, self.peak)
        return f"{strength}: {', '.join(filter(None, traits))}{description.pauses(self.pauses)}"

    def __repr__(self) -> str:
        return f"<NoiseModel: {self}>"

    def _fields(self) -> dict[str, Any]:
        if self.parts:
            return {"parts": [part._fields() for part in self.parts]}
        names = ("brightness", "levels", "sigmas", "mixing", "spectrum", "unevenness", "peak")
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> "NoiseModel":
        if "parts" in fields:
            return cls.joined([cls._from_fields(part) for part in fields["parts"]])
        unevenness, peak = float(fields.pop("unevenness")), float(fields.pop("peak"))
        arrays: dict[str, Any] = {name: np.array(each, float) for name, each in fields.items() if each is not None}
        model = cls(**arrays, unevenness=unevenness, peak=peak)
        model._check()
        return model

    @cached_property
    def _stabilisers(self) -> dict[int, Stabiliser]:
        noisy = np.flatnonzero(self.sigmas).tolist()
        return {channel: Stabiliser(self.brightness[:, channel], self.levels[:, channel] ** 2) for channel in noisy}

    def _restore_channel(self, channel: int, stable: Array, noisy: Array) -> Array:
        values = self._stabilisers[channel].inverse(stable)
        # Where the curve is steep, an error that is small among stabilised values could become a large one.
        reach = FURTHEST_MOVE * self.levels[:, channel].max()
        values = np.clip(values, noisy - reach, noisy + reach)
        if self.unevenness > 0.5:  # nobody counts photons in a camera's JPEG
            return values
        return _with_local_mean(values, noisy, np.interp(values, self.brightness[:, channel], self.levels[:, channel]))

    def _check(self) -> None:
        count, mixing, spectrum = self.channels, self.mixing, self.spectrum
        parts = [part for part in (self.brightness, self.levels, self.sigmas, mixing, spectrum) if part is not None]
        if not (
            all(part.size and np.isfinite(part).all() and part.shape[-1] == count for part in parts)
            and 0 <= self.unevenness <= 1
            and self.sigmas.ndim == 1
            and self.brightness.shape == self.levels.shape == (len(self.levels), count)
            and (np.diff(self.brightness, axis=0) > 0).all()
            and (self.sigmas >= 0).all()
            and (self.levels[:, self.sigmas > 0] > 0).all()
            and (mixing is None or (mixing.shape == (count, count) and np.linalg.matrix_rank(mixing) == count))
            and (spectrum is None or (2 <= spectrum.ndim <= 4 and (spectrum > 0).all()))
        ):
            raise ValueError("its parts do not fit together")


def _autocorrelation(spectrum: Array) -> Array:
    """(*frequencies, planes), as a DCT of that size measures it → (*lags, planes), with lag 0 in the centre."""
    for axis, count in enumerate(spectrum.shape[:-1]):
        # The trapezoid rule from 0 to Nyquist. A DCT stops one step short of it, so its last power stands in.
        waves = np.cos(np.outer(np.arange(1 - count, count), np.arange(count + 1)) * np.pi / count) / count
        waves[:, 0] /= 2
        waves[:, -2] += waves[:, -1] / 2
        spectrum = np.moveaxis(np.tensordot(waves[:, :-1], spectrum, (1, axis)), 0, axis)
    return spectrum / spectrum[*(length // 2 for length in spectrum.shape[:-1])]


def _typical(block: Array) -> Array:
    """A value near each channel's samples, in float64. With it taken off, float32 resolves noise on any offset."""
    some = block[tuple(slice(None, None, length // 5 + 1) for length in block.shape[:-1])].astype(float)
    return np.median(np.nan_to_num(some, posinf=0, neginf=0).reshape(-1, block.shape[-1]), axis=0)


def _with_local_mean(denoised: Array, noisy: Array, levels: Array) -> Array:
    """`denoised` with the local mean of `noisy`. The correction is shared out by noise level, so dark stays dark.

    Smoothing before a curved inverse loses a little intensity, which matters to whoever measures from the result.
    """
    from scipy.ndimage import uniform_filter

    reach = MEAN_REACH[denoised.ndim]
    lost = np.nan_to_num(noisy - denoised, nan=0, posinf=0, neginf=0)
    return denoised + levels * uniform_filter(uniform_filter(lost, reach) / uniform_filter(levels, reach), reach)
