"""Bad pixels and stripes in pictures, stacks and cubes."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import pcadenoise as pca
from pcadenoise.core.threads import use_threads
from pcadenoise.stages.repairs import repair_stages, seen_defects


def repaired(samples, names, axes=None, **record):
    run = pca.Pipeline(repair_stages(names)).run(pca.Data(samples, axes, **record) if axes else samples)
    return np.asarray(run.record().samples), run.measures


def rms(values):
    return np.sqrt(np.mean(np.square(values, dtype=float)))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def scene(random):
    """Smooth shapes from about 40 to 160, under noise of 4."""
    shapes = gaussian_filter(random.normal(size=(200, 260)), 6)
    return 100 + 20 * shapes / shapes.std() + random.normal(0, 4, shapes.shape)


def stars(random, width=1.5):
    rows, columns = np.mgrid[:200, :200]
    places, heights = random.uniform(0, 200, (60, 2)), 10 ** random.uniform(2, 4, 60)
    distances = (rows - places[:, :1, None]) ** 2 + (columns - places[:, 1:, None]) ** 2
    return random.poisson(20 + np.tensordot(heights, 0.5 ** (distances / (width / 2) ** 2), 1))


def test_hot_and_dead_pixels_are_replaced_and_nothing_else(scene, random):
    clean = scene.round().astype(np.uint16)
    spoilt = clean.copy()
    places = ([0, 50, 50, 120, 199, 77], [0, 60, 61, 259, 30, 77])  # a corner, a pair and the borders among them
    spoilt[places] = [4095, 900, 700, 0, 400, 3]
    result, measures = repaired(spoilt, "spikes")
    assert result.dtype == np.uint16
    assert np.count_nonzero(result != spoilt) == measures["spikes_changed"] == 6
    assert np.abs(result[places] - scene[places]).max() < 16
    assert measures["spikes_rms"] == pytest.approx(rms(spoilt[places] * 1.0 - result[places]))


def test_salt_and_pepper_leaves_a_photo(photo, random):
    spoilt = np.where(random.random(photo.shape) < 0.05, random.choice([0, 255], photo.shape), photo).astype(np.uint8)
    assert rms(repaired(spoilt, "spikes")[0] - 1.0 * photo) < rms(spoilt - 1.0 * photo) / 8


@pytest.mark.parametrize("kind", ["stars", "sparse counts", "scaled counts", "lines", "flat", "noise"])
def test_what_only_looks_like_a_defect_is_left_alone(kind, scene, random):
    scene[50, 20:90] += 100
    scene[np.arange(60, 150), np.arange(60, 150)] += 100
    picture = {
        "stars": lambda: stars(random),
        "sparse counts": lambda: random.poisson(0.005, (200, 200)).astype(np.uint8),
        "scaled counts": lambda: random.poisson(0.1, (200, 200)) * 37.3,
        "lines": lambda: scene,
        "flat": lambda: np.full((40, 40), 7.5),
        "noise": lambda: random.normal(size=(8, 64, 64)),
    }[kind]()
    assert np.array_equal(repaired(picture, "spikes,stripes")[0], picture)
    assert seen_defects(pca.Run.of(picture)) == []


def test_a_photo_gets_no_hint_until_it_has_a_defect(photo, scene, random):
    assert seen_defects(pca.Run.of(photo)) == []
    assert seen_defects(pca.Run.of(np.where(random.random(scene.shape) < 0.002, 255, scene))) == ["spikes"]
    assert seen_defects(pca.Run.of(scene + random.normal(0, 2, (len(scene), 1)))) == ["stripes"]


@pytest.mark.parametrize(
    "stripes",
    [
        lambda scene, random: random.normal(0, 4, scene.shape[1]),
        lambda scene, random: random.normal(0, 4, (len(scene), 1)),
        lambda scene, random: np.resize([3, -3], scene.shape[1]),
        lambda scene, random: scene * random.normal(0, 0.06, scene.shape[1]),
    ],
    ids=["columns", "rows", "alternate columns", "gains"],
)
def test_stripes_are_levelled(scene, random, stripes):
    added = stripes(scene, random)
    assert rms(repaired(scene + added, "stripes")[0] - scene) < 0.4 * rms(added)


def test_a_few_bad_columns_are_all_that_changes(scene):
    spoilt = scene.copy()
    spoilt[:, [40, 41, 200]] += [20, 25, -15]
    result, measures = repaired(spoilt, "stripes")
    assert np.flatnonzero((result != spoilt).any(axis=0)).tolist() == [40, 41, 200]
    assert np.abs(result - scene).max() < 1.5
    assert "columns" in measures["stripes"] and "rows" not in measures["stripes"]


def test_a_cube_loses_the_stripes_of_single_bands_under_a_busy_scene(random):
    cube = random.normal(0, 30, (64, 96, 3)) @ random.normal(size=(3, 60)) + random.normal(0, 1, (64, 96, 60))
    added = random.normal(0, 3, (96, 60)) * (np.arange(60) % 20 == 5)
    assert rms(repaired(cube + added, "stripes", "YXC")[0] - cube) < 0.4 * rms(added)


@pytest.mark.parametrize("axes", ["TYX", "YXT"])
def test_a_stack_loses_a_faint_fixed_pattern_and_each_frames_own_rows(axes, random):
    stack = random.normal(100, 4, (60, 48, 96))
    fixed, own = random.normal(0, 0.4, 96), random.normal(0, 4, (60, 48, 1))
    spoilt = stack + fixed + own
    spoilt[:, 9, 9] += 300
    order = ["TYX".index(letter) for letter in axes]
    left = repaired(spoilt.transpose(order), "spikes,stripes", axes)[0].transpose(np.argsort(order)) - stack
    assert abs(left[:, 9, 9].mean()) < 3
    assert left.mean(axis=(0, 1)).std() < 0.4 * fixed.std()
    assert left.mean(axis=2).std() < 0.4 * own.std()


def test_unit_and_offset_do_not_matter(scene, random):
    spoilt = scene + random.normal(0, 3, scene.shape[1]) + 200 * (random.random(scene.shape) < 0.002) - 100
    expected = repaired(spoilt, "spikes,stripes")[0]
    for unit, offset in ((1e-30, 0), (1e30, 0), (1, -1e9)):
        assert np.allclose((repaired(spoilt * unit + offset, "spikes,stripes")[0] - offset) / unit, expected, atol=1e-3)


def test_gaps_and_transparent_pixels_stay(scene, random):
    spoilt = (scene + random.normal(0, 4, scene.shape[1])).round().astype(np.int16)
    spoilt[20:60, 30:90] = spoilt[100, 100] = -999
    result = repaired(spoilt, "spikes,stripes", "YX", metadata={"no_data": -999})[0]
    assert np.array_equal(result == -999, spoilt == -999)
    assert rms((result - scene)[spoilt != -999]) < 2
    with_alpha = np.dstack([spoilt, spoilt != -999]).astype(np.int16)
    assert np.array_equal(
        repaired(with_alpha, "spikes,stripes", "YXS", alpha=True)[0][20:60, 30:90], with_alpha[20:60, 30:90]
    )


def test_tiles_join_without_seams_on_any_number_of_threads(random):
    clean = random.normal(50, 3, (1100, 1030)).astype(np.float32)
    spoilt = clean + random.normal(0, 3, 1030).astype(np.float32)
    spoilt[549:551, 514] = 900
    result = repaired(spoilt, "spikes,stripes")[0]
    assert np.abs(result - clean).max() < 12 and rms(result - clean) < 0.6
    with use_threads(1):
        assert np.array_equal(repaired(spoilt, "spikes,stripes")[0], result)


@pytest.mark.parametrize("seed", range(30))
def test_any_small_input_comes_back_in_its_shape_and_type(seed):
    random = np.random.default_rng(seed)
    axes = random.choice(["T", "TC", "CT", "YX", "YXC", "ZYX", "PYX", "PTC"])
    shape = [random.choice([1, 2, 3, 9] if letter in "CPZ" else [1, 2, 5, 17, 40, 150]) for letter in axes]
    samples = (random.standard_cauchy(shape).clip(-99, 99) * random.choice([0, 0.3, 1])).astype(
        random.choice(list("fdh?"))
    )
    if samples.dtype.kind == "f":
        samples[random.random(shape) < random.choice([0, 0.2, 1])] = np.nan
    result = repaired(samples, "spikes,stripes,hum,drift", axes)[0]
    assert (result.shape, result.dtype) == (samples.shape, samples.dtype)
    assert np.array_equal(np.isfinite(result), np.isfinite(samples))
    assert set(seen_defects(pca.Run.of(pca.Data(samples, axes)))) <= {"spikes", "stripes", "hum", "drift"}
