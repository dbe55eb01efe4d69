"""3×3 convolutions by Winograd's method, which takes a quarter of the multiplications (Lavin and Gray 2016).

A picture here is (rows + 2, columns + 2, channels), with a border of zeros. Its rows and columns are multiples of
`SQUARE`, and its channels of `LANES`.
"""

from typing import NamedTuple

import numpy as np

from pcadenoise.core.arrays import Array
from pcadenoise.core.compiled import inlined, uncounted_kernel
from pcadenoise.denoising.lanes import LANES, Lanes, load, maximum, splat, store
from pcadenoise.denoising.matrices import Floats, aligned, multiply, padded

SQUARE, SPAN = 4, 6  # the side of the outputs that are found together, and of the inputs that they need
LEAD = SQUARE + 1
BATCH = 16  # squares that are transformed at once
STRIDE = BATCH + 1  # rows from one term of the transform to the next; a power of two would crowd the cache's sets
KERNEL_TRANSFORM = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


class Convolution(NamedTuple):
    """A convolution and a bias, followed by max(x, slope × x)."""

    kernels: Floats  # (SPAN², inputs, outputs), transformed
    bias: Floats  # (outputs,)
    slope: float

    @classmethod
    def of(cls, kernels: Array, bias: Array, slope: float) -> "Convolution":
        """From kernels (outputs, inputs, 3, 3)."""
        by_tap = kernels.reshape(*kernels.shape[:2], -1).T
        transformed = aligned(SPAN**2, *by_tap.shape[1:])
        transformed[...] = np.tensordot(np.kron(KERNEL_TRANSFORM, KERNEL_TRANSFORM), by_tap, 1)
        return cls(transformed, bias.astype(np.float32), float(slope))

    @property
    def outputs(self) -> int:
        return len(self.bias)

    def __call__(self, picture: Floats, out: Floats) -> Floats:
        """Either may have channels to spare. They may overlap, if `out` starts at least `LEAD` rows earlier."""
        terms = aligned(SPAN**2 * STRIDE, padded(self.kernels.shape[1]))
        terms.fill(0)  # a small picture leaves some unused
        pixels, results = (each.reshape(-1, each.shape[-1]) for each in (picture, out))
        _convolve(pixels, picture.shape[1], self, terms, aligned(len(terms), self.outputs), results)
        return with_border(out)


def with_border(picture: Floats) -> Floats:
    """The picture, after its border has been set to zero."""
    picture[:: len(picture) - 1] = picture[:, :: picture.shape[1] - 1] = 0
    return picture


@uncounted_kernel
def _convolve(pixels: Floats, width: int, layer: Convolution, terms: Floats, products: Floats, out: Floats) -> None:
    """`pixels` and `out` are (positions, channels), in rows of `width`."""
    _, inputs, outputs = layer.kernels.shape
    across, slope = width // SQUARE, splat(layer.slope)
    squares = len(pixels) // width // SQUARE * across
    for first in range(0, squares, BATCH):
        count = min(BATCH, squares - first)
        for slot in range(count):
            corner = SQUARE * ((first + slot) // across * width + (first + slot) % across)
            for channel in range(0, inputs, LANES):
                for row in range(SPAN):
                    values = _six(pixels, corner + row * width, 1, channel)
                    _transform(values, terms, slot + row * SPAN * STRIDE, STRIDE, channel)
                for top in range(slot, SPAN * STRIDE, STRIDE):
                    _transform(_six(terms, top, SPAN * STRIDE, channel), terms, top, SPAN * STRIDE, channel)
        for term in range(SPAN**2):
            multiply(terms[term * STRIDE :], layer.kernels[term], products[term * STRIDE :], count, inputs, outputs)
        for slot in range(count):
            corner = SQUARE * ((first + slot) // across * width + (first + slot) % across) + width + 1
            for channel in range(0, outputs, LANES):
                for top in range(slot, SPAN * STRIDE, STRIDE):
                    column = _transform_back(_six(products, top, SPAN * STRIDE, channel))
                    for row in range(SQUARE):
                        store(products, (top + row * SPAN * STRIDE, channel), column[row])
                for row in range(SQUARE):
                    line = _transform_back(_six(products, slot + row * SPAN * STRIDE, STRIDE, channel))
                    for step in range(SQUARE):
                        value = line[step] + load(layer.bias, channel)
                        store(out, (corner + row * width + step, channel), maximum(value, slope * value))


@inlined
def _six(rows: Floats, first: int, step: int, channel: int) -> tuple[Lanes, ...]:
    return (
        load(rows, (first, channel)),
        load(rows, (first + step, channel)),
        load(rows, (first + 2 * step, channel)),
        load(rows, (first + 3 * step, channel)),
        load(rows, (first + 4 * step, channel)),
        load(rows, (first + 5 * step, channel)),
    )


@inlined
def _transform(values: tuple[Lanes, ...], out: Floats, first: int, step: int, channel: int) -> None:
    a, b, c, d, e, f = values
    two, four, five = splat(2), splat(4), splat(5)
    even, odd, outer_even, outer_odd = e - four * c, d - four * b, e - c, two * (d - b)
    terms = (four * a - five * c + e, even + odd, even - odd, outer_even + outer_odd, outer_even - outer_odd)
    for index in range(SPAN - 1):
        store(out, (first + index * step, channel), terms[index])
    store(out, (first + (SPAN - 1) * step, channel), four * b - five * d + f)


@inlined
def _transform_back(terms: tuple[Lanes, ...]) -> tuple[Lanes, ...]:
    a, b, c, d, e, f = terms
    even, odd, outer_even, outer_odd = b + c, b - c, d + e, d - e
    return (
        a + even + outer_even,
        odd + splat(2) * outer_odd,
        even + splat(4) * outer_even,
        odd + splat(8) * outer_odd + f,
    )
