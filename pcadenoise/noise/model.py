"""The noise model: level against brightness, covariance between channels, spatial correlation, and place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.errors import OptionError, PcaDenoiseError, check_number
from pcadenoise.noise import description
from pcadenoise.noise.cells import SIDE
from pcadenoise.noise.local import Survey
from pcadenoise.noise.saved import read_models, write_models
from pcadenoise.noise.spectrum import autocovariance
from pcadenoise.noise.stabiliser import with_knots
from pcadenoise.noise.whitening import Whitening


@dataclass(frozen=True, eq=False, repr=False)
class NoiseModel(Whitening):
    """What the noise is like. It prints as one line, and `denoise` takes it as `noise=`.

    Parameters
    ----------
    brightness, levels : (knots, channels) array
        The noise's standard deviation at each ascending brightness. Between knots the variance is linear. White noise
        of one level has one knot, and a channel whose levels are 0 has no noise.
    sigmas : (channels,) array
        The typical level.
    mixing : (channels, planes) array, optional
        Turns the stabilised channels into planes whose noise is independent, of variance 1.
    spectrum, balance : (*frequencies, planes) array, optional
        Each plane's typical power from frequency 0 to Nyquist, and how it leans to one diagonal. None if it is white.
    peak : float
        The range of the data, against which the noise is called light or heavy.
    survey, shift, pauses, parts
        Set by `estimate_noise`: how the noise varies with place, what has moved its mean, the share of a signal in
        whose pauses it was measured, and each channel's own model.

    Examples
    --------
    >>> print(pca.NoiseModel.white(5))
    noise, sigma 5: white, equally strong throughout
    """

    spectrum: Array | None = None
    balance: Array | None = None
    peak: float = 0.0
    survey: Survey | None = None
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
        mixing = _unless_identity(np.diag([1 if each.mixing is None else each.mixing.item() for each in models]))
        return cls(brightness, levels, sigmas, mixing, spectrum, peak=peak, parts=tuple(models))

    def of_channel(self, channel: int) -> "NoiseModel":
        """The model of one channel on its own."""
        if self.parts or self.channels == 1:
            return (self.parts or (self,))[channel]
        own = (self.brightness[:, [channel]], self.levels[:, [channel]], self.sigmas[[channel]])
        spectrum = None if self.spectrum is None else self.spectrum @ self._shares[:, [channel]]
        return NoiseModel(*own, spectrum=spectrum, peak=self.peak, shift=self.shift)

    def with_spectrum(self, rotation: Array, spectrum: Array, factors: Array | None = None) -> "NoiseModel":
        """The model whose noise, stabilised by this one and turned by `rotation`, has `spectrum`.

        Its levels are `factors` times these, by default such that each channel's stabilised noise has variance 1.
        """
        variances = spectrum.reshape(-1, self.channels).mean(axis=0)
        factors = np.sqrt(rotation**2 @ variances) if factors is None else factors
        mixing = _unless_identity(factors[:, None] * rotation / np.sqrt(variances))
        return NoiseModel(self.brightness, self.levels * factors, self.sigmas * factors, mixing, spectrum / variances)

    def in_dimensions(self, count: int) -> "NoiseModel":
        """The model for data with `count` axes of space. A picture's model serves each slice of a stack."""
        if self.spectrum is None or self.spectrum.ndim - 1 == count:
            return self
        if 1 in (count, self.spectrum.ndim - 1):
            raise PcaDenoiseError("the noise of a signal and of a picture do not mix: give noise of the input's kind")
        if self.parts:
            return self.joined([part.in_dimensions(count) for part in self.parts])
        spectrum, balance = (
            each if each is None else each[None] if count == 3 else each.mean(axis=0)
            for each in (self.spectrum, self.balance)
        )
        return replace(self, spectrum=spectrum, balance=balance)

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
        """Whether the noise of neighbouring samples is independent, and its level the same at every place."""
        return self.spectrum is None

    @cached_property
    def correlation(self) -> Array | None:
        """Each plane's typical autocorrelation, (*lags, planes) with lag 0 in the centre; None for white noise."""
        if self.spectrum is None:
            return None
        lags = autocovariance(self.spectrum, self.balance, range(self.spectrum.ndim - 1))
        return lags / lags[*(length // 2 for length in lags.shape[:-1])]

    def local_correlation(self, block: Array, cell: int = 32) -> Array | None:
        """The autocovariance of the noise in `whiten(block)`, where it lies; None for white noise.

        It is float32 (rows, columns, *lags, planes), for cells of about `cell` pixels that divide the block evenly, or
        for one cell if the noise is the same throughout. A stack's slices share their cells, as do a cube's bands.
        """
        if self.correlation is None:
            return None
        typical = self.correlation[None, None].astype(np.float32)
        if self.survey:
            lags = autocovariance(*self._local_spectra(block, cell), range(2, 4))
            lags = lags.reshape(*lags.shape[:2], *typical.shape[2:-1], -1)
            return np.broadcast_to(lags, (*lags.shape[:-1], self.channels))
        own = [part.local_correlation(block[..., [at]], cell) for at, part in enumerate(self.parts)] or [typical]
        filled = [typical[..., [at]] if each is None else each for at, each in enumerate(own)]
        return np.concatenate(np.broadcast_arrays(*filled), axis=-1)

    def variance(self, noisy: Array, denoised: Array | None = None) -> Array:
        """The noise's expected variance at each sample of a block (*space, channels), in the data's units.

        `denoised`, if given, tells each sample's brightness more exactly than `noisy` does.
        """
        values = noisy if denoised is None else denoised
        if self.parts:
            own = [part.variance(noisy[..., [at]], values[..., [at]]) for at, part in enumerate(self.parts)]
            return np.concatenate(own, axis=-1)
        curves = zip(np.moveaxis(values, -1, 0), self.brightness.T, self.levels.T**2, strict=True)
        variances = np.stack([np.interp(*curve) for curve in curves], axis=-1)
        if not self.survey:
            return variances
        factors = self._local_spectra(noisy, SIDE)[0].mean(axis=(2, 3))
        factors = factors if self.survey.probes else factors @ self._shares
        rows, columns = (np.arange(noisy.shape[axis]) * factors.shape[axis] // noisy.shape[axis] for axis in (-3, -2))
        return variances * factors[rows[:, None], columns]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as JSON. How the noise varies with place is not saved, but found anew in each picture."""
        write_models(Path(path), [vars(model) for model in self.parts or (self,)])

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "NoiseModel":
        """Read a model that `save` wrote, in this release or an earlier one."""
        try:
            return cls.joined([cls(**fields) for fields in read_models(Path(path))])
        except OSError as error:
            raise PcaDenoiseError(f"cannot read the noise model {path}: {error.strerror}") from error
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
            raise PcaDenoiseError(f"{path} is not a saved noise model, or is damaged: {error}") from error

    def __str__(self) -> str:
        if self.is_silent:
            return "no noise" + description.pauses(self.pauses)
        loudest = int(self.sigmas.argmax())
        own = self.parts[loudest] if self.parts else self
        curve = self.brightness[:, loudest], self.levels[:, loudest]
        is_followed = self.pauses and not self.is_white  # as it drifts
        traits = [
            description.grain(self.spectrum, self.correlation),
            description.colour(self.mixing, self.spectrum),
            "" if is_followed else description.level(*curve, own.is_white, own.survey.spread if own.survey else 0),
            f"shifted by {description.CAUSES[own.shift.cause]}" if own.shift else "",
        ]
        strength = description.strength(self.sigma, self.sigmas, self.peak)
        return f"{strength}: {', '.join(filter(None, traits))}{description.pauses(self.pauses)}"

    def __repr__(self) -> str:
        return f"<NoiseModel: {self}>"

    def _local_spectra(self, block: Array, cell: int) -> tuple[Array, Array]:
        assert self.survey and self.spectrum is not None
        factors, balance = self.survey.noise_in(block, cell)
        return factors * self.spectrum[..., : factors.shape[-1]].astype(np.float32), balance  # a cube's bands share one

    @property
    def _shares(self) -> Array:
        """(planes, channels): the share of each channel's noise that comes from each plane."""
        power = np.eye(self.channels) if self.unmixing is None else self.unmixing**2
        return power / power.sum(axis=0)


def _unless_identity(mixing: Array) -> Array | None:
    return None if np.allclose(mixing, np.eye(len(mixing))) else mixing
