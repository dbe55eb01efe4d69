"""How much noise lies along each component, which decides where k="auto" stops."""

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.pipeline import Run

# PCA picks the directions of most variance, and so those in which a model of correlated noise falls furthest short.
# Dozens of components then hover at the threshold: keeping them costs several dB, and dropping one more costs little.
CORRELATED_MARGIN = 1.5


def component_noise(run: Run) -> Array | None:
    """The variance of `run.noise` to reckon with along each component; None if it is not known in the patches' units.

    Real noise is far stronger along smooth components than along others, so no one level serves for all.
    """
    if not run.has("noise") or run.has("scaling"):
        return None
    model, components, size = run.noise, run.basis.components, run.grid.size
    weights = components.reshape(-1, model.channels) * model.sigmas
    if model.unmixing is not None:
        weights = weights @ model.unmixing.T
    boxes = weights.reshape(len(components), *size, model.channels)
    if model.correlation is None:
        return np.square(boxes).reshape(len(boxes), -1).sum(axis=1)
    # Only lags within a patch matter, and padding by as many keeps the Fourier transform from wrapping them around.
    middle = np.array(model.correlation.shape[:-1]) // 2
    reach, axes = np.minimum(middle, np.subtract(size, 1)), range(len(size))
    padded, near = (size + reach).tolist(), model.correlation[*map(slice, middle - reach, middle + reach + 1)]
    power = np.abs(np.fft.fftn(near, padded, axes)) / np.prod(padded)
    return CORRELATED_MARGIN * np.array([np.vdot(np.abs(np.fft.fftn(box, padded, axes)) ** 2, power) for box in boxes])
