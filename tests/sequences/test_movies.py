import numpy as np
import pytest
from scipy import ndimage, signal

import pcadenoise as pca
from pcadenoise.core.threads import use_threads
from pcadenoise.denoising.engine import denoise_block
from pcadenoise.denoising.movies.blocks import Blocks
from pcadenoise.denoising.movies.components import localised, orthonormal
from pcadenoise.denoising.movies.moving import find_track
from pcadenoise.denoising.movies.presets import fixed_recipe
from pcadenoise.denoising.volume_presets import volume_recipe

FIXED, MOVING = "a fixed scene: PCA over time", "a moving scene: patches matched across frames"


def with_noise(clean, seed=0):
    return (clean + np.random.default_rng(seed).standard_normal(clean.shape)).astype(np.float32)


def denoised(noisy, axes="TYX", **options):
    """The result, and the summary's words for the method. The noise has variance 1 unless the options say more."""
    stages = [pca.stages.EstimateNoise(**options or {"sigma": 1}), pca.stages.Denoise()]
    run = pca.Pipeline(stages).run(pca.Data(noisy, axes))
    return run.output().samples, run.measures.get("method", "")


def as_volume(noisy):
    return denoise_block(noisy[..., None], volume_recipe("default", pca.NoiseModel.white(1)).estimator)[..., 0]


def gain(clean, before, after):
    return 10 * np.log10(np.mean((before - clean) ** 2) / np.mean((after - clean) ** 2))


def texture(shape, blur=1.0, seed=1):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).standard_normal(shape), blur)
    return field / field.std()


def cells(frames=256, side=32, seed=2):
    """The movie, each cell's footprint, and when it fires."""
    random, places = np.random.default_rng(seed), np.indices((side, side))
    centres = [(8, 8), (9, 22), (22, 10), (23, 24)]
    footprints = np.array([np.exp(-((places[0] - y) ** 2 + (places[1] - x) ** 2) / 12) for y, x in centres])
    fires = random.random((frames, len(centres))) < 0.015
    traces = signal.lfilter([2], [1, -0.88], fires, axis=0)
    return 2 * texture((side, side)) + np.tensordot(traces, footprints, 1), footprints, fires


def pan(frames, side, speed):
    scene = 2 * texture((side + 80, side + 80))
    return np.array([ndimage.shift(scene, np.multiply(speed, -frame))[:side, :side] for frame in range(frames)])


def test_flashes_keep_their_rise_and_do_not_come_early():
    clean, footprints, fires = cells()
    noisy = with_noise(clean)
    result, method = denoised(noisy)
    steps = np.diff(result, axis=0).reshape(len(clean) - 1, -1) @ np.linalg.pinv(footprints.reshape(4, -1))
    assert method == FIXED
    assert gain(clean, as_volume(noisy), result) > 4
    assert steps[fires[1:]].mean() == pytest.approx(2, rel=0.07)
    assert abs(steps[:-1][fires[2:]].mean()) < 0.2


def test_photon_counts_are_cleaned_blind_and_keep_their_total():
    clean = 5 + 1.5 * np.maximum(cells()[0], -2)
    counts = np.random.default_rng(3).poisson(clean).astype(np.float32)
    result = pca.denoise(pca.Data(counts, "TYX")).samples
    assert gain(clean, counts, result) > 17
    assert result.sum() == pytest.approx(counts.sum(), rel=0.003)


def test_cells_that_are_noisier_than_stated_are_cleaned_as_well():
    clean, footprints, _ = cells()
    noisy = clean + np.sqrt(1 + footprints.sum(axis=0)) * with_noise(np.zeros(clean.shape))
    assert gain(clean, noisy, denoised(noisy)[0]) > 19


def test_a_flash_too_brief_for_a_component_is_kept():
    clean = np.zeros((200, 24, 24))
    clean[90, 10:13, 10:13] = 3.5
    result, _ = denoised(with_noise(clean))
    assert result[90, 10:13, 10:13].mean() > 2.8
    assert np.abs(np.delete(result, 90, axis=0)).max() < 0.7


@pytest.mark.parametrize(("speed", "least"), [((0.3, 0.6), 0.5), ((1, 4.2), 1.0)])
def test_a_pan_gains_on_the_volume_method(speed, least):
    clean = pan(12, 64, speed)
    result, method = denoised(with_noise(clean))
    assert method == MOVING
    assert gain(clean, as_volume(with_noise(clean)), result) > least


def test_smooth_shapes_lose_nothing_as_a_movie():
    clean = 10 * ndimage.gaussian_filter(1.0 * (texture((12, 48, 48), (2, 3, 3)) > 0.3), 0.7)
    assert gain(clean, as_volume(with_noise(clean)), denoised(with_noise(clean))[0]) > -0.1


def test_only_the_part_that_moves_is_matched():
    clean = np.repeat(pan(1, 64, (0, 0)), 40, axis=0)
    clean[:, :, 48:] = pan(40, 64, (1, 0.5))[:, :, 48:]
    noisy = with_noise(clean)
    (result, method), volume = denoised(noisy), as_volume(noisy)
    assert method == f"{FIXED}, and matched patches in about 25% of it, which moves"
    assert gain(clean[..., :32], volume[..., :32], result[..., :32]) > 3
    assert gain(clean[..., 48:], volume[..., 48:], result[..., 48:]) > 0


@pytest.mark.parametrize(
    ("clean", "expected"),
    [
        (cells(64)[0], FIXED),
        (pan(10, 48, (0.5, 1)), MOVING),
        (3 * texture((32, 32, 32), 2), ""),
        (np.zeros((32, 32, 32)), ""),
    ],
    ids=["cells", "pan", "volume", "nothing"],
)
def test_the_data_decide_for_a_plain_stack(clean, expected):
    assert denoised(with_noise(clean), "IYX")[1] == expected


def test_noise_that_is_smeared_along_the_rows_leaves_no_streaks():
    def smeared(shape, seed):
        return signal.lfilter([0.8, 0.6], [1], with_noise(np.zeros(shape), seed))

    clean = cells(64)[0]
    result, method = denoised(clean + smeared(clean.shape, 4), noise=smeared((4, 64, 64), 5))
    assert method == FIXED
    assert np.mean((result - clean) ** 2) < 0.05


def test_noise_a_fifth_stronger_than_stated_makes_hardly_a_component():
    traces = Blocks.of(1.2 * with_noise(np.zeros((256, 64, 64)))).traces
    assert traces.any(axis=1).sum() < len(traces) / 4


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((2, 20, 20), "TYX"),
        ((9, 2, 3), "TYX"),
        ((900, 5, 5), "TYX"),
        ((12, 18, 17, 3), "TYXS"),
        ((9, 12, 8, 9), "TCYX"),
    ],
)
def test_any_shape_comes_back_cleaner(shape, axes, preset):
    noisy = with_noise(np.full(shape, 50.0))
    noisy[1, 1, 1] = np.nan
    result = pca.denoise(pca.Data(noisy, axes), sigma=1, preset=preset).samples
    np.testing.assert_array_equal(np.isnan(result), np.isnan(noisy))
    assert np.nanstd(result) < 0.6


def test_the_result_depends_on_neither_threads_nor_units():
    noisy = with_noise(np.tile(cells(16)[0], (1, 1, 5)))
    with use_threads(1):
        alone = denoised(noisy)[0]
    with use_threads(3):
        np.testing.assert_array_equal(denoised(noisy)[0], alone)
    moved = denoised(1e-3 * noisy.astype(float) + 1e4, sigma=1e-3)[0]
    assert np.std((moved - 1e4) / 1e-3 - alone) < 0.02


@pytest.mark.parametrize("channels", [1, 3, 200])
@pytest.mark.parametrize("space", [(10, 4000, 4000), (700, 512, 512), (10**6, 64, 64)])
def test_tiles_are_bounded(space, channels):
    assert np.prod(fixed_recipe("default", channels).tiling(space, channels)[0]) * channels < 2.3e6


def test_the_track_follows_a_pan_and_ignores_noise():
    track = find_track(with_noise(pan(8, 64, (-0.6, 2.5))[:, 8:]))
    np.testing.assert_allclose(track, np.outer(np.arange(8), (0.6, -2.5)), atol=0.6)
    assert not find_track(with_noise(np.zeros((8, 64, 64)))).any()


def test_rotation_parts_two_cells_and_leaves_unused_columns_empty():
    footprints = 20 * cells(8)[1][:2].reshape(2, -1).T.astype(np.float32)
    mixed = np.pad(footprints @ np.float32([[0.8, 0.6], [-0.6, 0.8]]), ((0, 0), (0, 1)))
    maps = orthonormal(localised(mixed[None], (32, 32)))[0]
    likeness = np.abs(maps.T @ footprints) / np.linalg.norm(footprints, axis=0)
    np.testing.assert_allclose(likeness.max(axis=0), 1, atol=0.01)
    np.testing.assert_allclose(maps.T @ maps, np.diag([1, 1, 0]), atol=1e-5)


def test_the_summary_names_the_method(command):
    pca.write("cells.tif", pca.Data(with_noise(cells(32)[0]), "TYX"))
    assert FIXED in " ".join(command("denoise", "cells.tif", "--sigma", 1).output.split())
