"""The fitted blend: its kernels against obvious twins, and that it invents nothing."""

from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw
from scipy import ndimage

import pcadenoise as pca
from pcadenoise.denoising import FittedBlend, Passes, blending, picture_passes
from pcadenoise.denoising.convolution import Convolution
from pcadenoise.denoising.network import Network
from pcadenoise.denoising.planes import Planes

IMAGES = Path(__file__).parents[2] / "images"
every_preset = pytest.mark.parametrize("preset", ["fast", "default", "best"])


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def error(clean, result):
    return np.mean(np.square(np.subtract(result, clean)))


def slow_layer(picture, kernels, bias, slope):
    windows = sliding_window_view(np.pad(picture, ((1, 1), (1, 1), (0, 0))), (3, 3), axis=(0, 1))
    sums = np.tensordot(windows, kernels, ((2, 3, 4), (1, 2, 3))) + bias
    return np.maximum(sums, slope * sums)


@pytest.mark.parametrize(("rows", "columns"), [(8, 8), (40, 16), (16, 88)])
def test_the_network_is_its_convolutions(rows, columns):
    shapes = [(36, 32, -1), (32, 32, 0), (32, 48, 0), (48, 32, 0), (32, 16, 1)]
    layers = [(normal(b, a, 3, 3, seed=a) / 18, normal(b, seed=b), slope) for a, b, slope in shapes]
    fast = [Convolution.of(*layer) for layer in layers]
    network, picture = Network(fast[:2], fast[2:4], fast[4:]), normal(rows, columns, 36)
    inputs, *spare = network.workspace(rows, columns)
    inputs[...] = np.pad(picture, ((1, 1), (1, 1), (0, 12)))

    full = slow_layer(slow_layer(picture, *layers[0]), *layers[1])
    half = full.reshape(rows // 2, 2, columns // 2, 2, -1).sum(axis=(1, 3))
    half = slow_layer(slow_layer(half, *layers[2]), *layers[3])
    expected = slow_layer(full + half.repeat(2, 0).repeat(2, 1), *layers[4])
    np.testing.assert_allclose(network(inputs, *spare)[1:-1, 1:-1, :16], expected, atol=1e-3)


def constant_weights(monkeypatch, outputs):
    """Stand in a network that gives the same outputs everywhere."""
    layers = [Convolution.of(np.zeros((32, inputs, 3, 3)), np.tile(outputs, 4), 1) for inputs in (36, 32, 32)]
    monkeypatch.setattr(blending, "load_networks", lambda _: [Network(layers[:1], layers[1:2], layers[2:])] * 2)


@pytest.mark.parametrize(("output", "weight"), [(1, 0.25), (-2, -0.5), (1e6, 1), (-1e6, -1)])
def test_a_blend_moves_the_pilot_towards_an_estimate_by_a_bounded_weight(monkeypatch, output, weight):
    constant_weights(monkeypatch, output * np.eye(8)[1])
    noisy, pilot, other = normal(3, 2, 21, 37)
    difference = 3 * (other - pilot)
    expected = pilot + weight * difference / (1 + np.abs(difference) / 4)
    result = FittedBlend("white_fast")(Planes(noisy, pilot=pilot), [other, pilot])
    np.testing.assert_allclose(result, expected, atol=3e-3)


def test_where_all_agree_no_weights_can_change_anything(monkeypatch):
    constant_weights(monkeypatch, 100 * normal(8))
    flat = np.full((3, 20, 20), 7, np.float32)
    np.testing.assert_allclose(FittedBlend("white_fast")(Planes(flat, pilot=flat), [flat, flat]), 7, 1e-6)


def test_the_weights_are_small():
    assert 0 < sum(path.stat().st_size for path in Path(pca.__file__).parent.rglob("*.npz")) < 1_000_000


@every_preset
@pytest.mark.parametrize("shape", [(128, 128), (96, 96, 3)])
def test_pure_noise_gives_a_flat_result(preset, shape):
    result = pca.denoise(normal(*shape), sigma=1, preset=preset)
    assert result.std() < 0.06
    assert np.abs(result).max() < 0.5


def test_a_negative_gives_the_negative(photo):
    noisy = photo[100:196, 200:296, 1] + 20 * normal(96, 96)
    np.testing.assert_allclose(-pca.denoise(-noisy, sigma=20), pca.denoise(noisy, sigma=20), atol=0.01)


@every_preset
def test_means_hold(photo, preset):
    noisy = photo[60:188, 150:278] + 25 * normal(128, 128, 3)
    removed = noisy - pca.denoise(noisy, sigma=25, preset=preset)
    assert np.abs(removed.mean(axis=(0, 1))).max() < 0.005 * 25
    assert np.abs(removed.reshape(4, 32, 4, 32, 3).mean(axis=(1, 3))).max() < 0.08 * 25


@pytest.mark.parametrize("shape", [(96, 96), (12, 40, 40)])
def test_sparse_counts_keep_their_total_though_sigma_is_given(shape):
    counts = np.random.default_rng(2).poisson(0.15, shape).astype(float)
    assert pca.denoise(counts, sigma=0.4, preset="fast").sum() == pytest.approx(counts.sum(), rel=1e-3)


@every_preset
@pytest.mark.parametrize(("width", "peak"), [(0.01, 20), (1, 10), (2, 6)])
def test_a_lone_spot_keeps_its_place_and_light(preset, width, peak):
    rows, columns = np.indices((64, 64))
    spot = peak * np.exp(-((rows - 29) ** 2 + (columns - 34) ** 2) / (2 * width**2))
    results = [pca.denoise(spot + normal(64, 64, seed=seed), sigma=1, preset=preset) for seed in range(6)]
    near = np.mean(results, axis=0) * (np.hypot(rows - 29, columns - 34) <= 3 * width + 1)
    assert near.sum() == pytest.approx(spot.sum(), rel=0.1)
    assert ndimage.center_of_mass(near) == pytest.approx((29, 34), abs=0.15)


def line_art():
    page = Image.new("L", (128, 128), 230)
    for ends in np.random.default_rng(1).integers(128, size=(12, 4)).tolist():
        ImageDraw.Draw(page).line(ends, 20)
    return page


@pytest.mark.parametrize("sigma", [10, 40])
@pytest.mark.parametrize("name", ["cell", "text", "line art"])
def test_blending_does_no_harm_on_other_kinds_of_picture(name, sigma):
    picture = line_art() if name == "line art" else Image.open(IMAGES / f"{name}.png").convert("L")
    clean = np.asarray(picture, float)
    clean = clean[(len(clean) - 128) // 2 :][:128, -128:]
    plain = [step for step in picture_passes("default").passes if not isinstance(step, FittedBlend)]
    blended, *without = (
        error(clean, [pca.denoise(clean + noise, sigma=sigma, preset=preset) for noise in sigma * normal(4, 128, 128)])
        for preset in ("default", *(Passes(*plain[:end]) for end in (3, 4, 6)))
    )
    assert blended < min(without)
