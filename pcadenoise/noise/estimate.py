"""Estimate a noise model from noisy data alone, or from a sample of nothing but noise."""

from pcadenoise.core.tiles import Tiled
from pcadenoise.noise.model import NoiseModel
from pcadenoise.noise.sampling import sample_windows
from pcadenoise.noise.white import fit_white


def estimate(data: Tiled) -> NoiseModel:
    """The model of the noise in `data`."""
    return fit_white(sample_windows(data)).model
