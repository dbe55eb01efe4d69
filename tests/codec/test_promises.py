"""Every promise is checked on what `decompress` returns."""

import io
import re

import numpy as np
import pytest
from PIL import Image, ImageDraw

import pcadenoise as pca
from pcadenoise.codec.rate import compressor, tiling
from pcadenoise.jobs.compress import compression_pipeline
from pcadenoise.stages.coding import parse_size

DTYPES = ["?", "u1", "i1", "<u2", ">i2", "u4", "i4", "u8", "i8", "f2", "f4", ">f8"]
SHAPES = {"signal": (3001,), "leads": (900, 5), "picture": (61, 83, 3), "cube": (22, 19, 30), "volume": (9, 26, 31)}


def smooth_and_noisy(shape, dtype="f4", seed=0):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    waves = sum(np.sin(axis / rng.uniform(3, 9) + 1) for axis in np.indices(shape)) / len(shape)
    values = (waves + rng.normal(0, 0.05, shape)).clip(-1, 1)
    if dtype.kind in "iu":
        low, high = max(np.iinfo(dtype).min, -(2**40)), min(np.iinfo(dtype).max, 2**40)
        values = np.rint(low + (values + 1) / 2 * (high - low))
    return values > 0 if dtype.kind == "b" else values.astype(dtype)


def sample(kind, dtype="f4"):
    axes = {"signal": "T", "leads": "TC", "volume": "ZYX"}.get(kind, "YXC")
    return pca.Data(smooth_and_noisy(SHAPES[kind], dtype), axes)


def round_trip(data, **options):
    blob = pca.compress(data, **options)
    back = pca.decompress(blob)
    assert (back.shape, back.dtype) == (data.shape, data.dtype)
    return np.asarray(back), len(blob)


def psnr(data, back):
    data = np.asarray(data)
    peak = 255 if data.dtype.kind in "iu" and data.itemsize == 1 else np.ptp(data.astype(float))
    return 10 * np.log10(peak**2 / np.mean((data.astype(float) - back) ** 2))


def png_size(picture):
    Image.fromarray(picture).save(file := io.BytesIO(), "PNG", optimize=True)
    return file.tell()


@pytest.fixture
def streamed(monkeypatch):
    """Small inputs take the path of large ones."""
    monkeypatch.setattr(tiling, "TILE_POSITIONS", 2**12)
    monkeypatch.setattr(compressor, "TILE_POSITIONS", 2**12)
    monkeypatch.setattr(compressor, "KEPT_VALUES", 2**16)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "f8"])
@pytest.mark.parametrize("kind", SHAPES)
def test_each_promise_on_each_kind(kind, dtype):
    data = sample(kind, dtype)
    samples = data.samples.astype(float)
    for target in (24, 41):
        assert target <= psnr(data, round_trip(data, psnr=target)[0]) <= target + 0.2
    budget, bound = samples.size // 5, np.ptp(samples) / 40
    assert 0.95 * budget <= round_trip(data, size=budget)[1] <= budget
    assert bound / 2 < np.abs(round_trip(data, max_error=bound)[0] - samples).max() <= bound


@pytest.mark.parametrize("dtype", DTYPES)
def test_any_bits_are_kept_losslessly(dtype):
    dtype, rng = np.dtype(dtype), np.random.default_rng(5)
    noise = np.frombuffer(rng.bytes(600 * dtype.itemsize), dtype) if dtype.kind != "b" else rng.random(600) > 0.5
    for data in (noise.reshape(20, 30), smooth_and_noisy((40, 30, 2), dtype), smooth_and_noisy((700,), dtype)):
        assert round_trip(data, max_error=0)[0].tobytes() == data.tobytes()


@pytest.mark.parametrize("seed", range(60))
def test_odd_shapes_dtypes_and_gaps_keep_their_promises(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([1, 2, 3, 5, 8, 17], rng.integers(1, 5)).tolist())
    data = smooth_and_noisy(shape, rng.choice(DTYPES), seed)
    if data.dtype.kind == "f":
        data[rng.random(shape) < rng.choice([0, 0.1, 1], p=[0.4, 0.5, 0.1])] = rng.choice([np.nan, np.inf, -np.inf])
    finite, axis = np.isfinite(data), rng.choice([None, "auto", 0 if len(shape) > 1 else None])
    span = float(np.ptp(data[finite].astype(float))) if finite.any() else 0
    peak, target = 255 if data.dtype.kind in "iu" and data.itemsize == 1 else span, rng.uniform(5, 140)
    for options in (
        {"within_noise": 1},
        {"k": 1},
        {"variance": 0.9},
        {"size": 400},
        {"psnr": target},
        {"max_error": span / 9},
    ):
        back, size = (
            round_trip(data, channel_axis=axis, **options)
            if finite.mean() > 0.95 or "size" not in options
            else (data, 0)
        )
        errors = np.abs(back[finite].astype(float) - data[finite])
        assert np.array_equal(back[~finite], data[~finite], equal_nan=data.dtype.kind == "f")
        assert errors.max(initial=0) <= options.get("max_error", span)
        assert size <= options.get("size", size)
        assert "psnr" not in options or errors @ errors <= errors.size * peak**2 / 10 ** (target / 10)


@pytest.mark.parametrize("options", [{"psnr": 33}, {"size": 9000}, {"max_error": 4}, {"k": 12}, {"max_error": 0}])
def test_streamed_tiles_keep_promises_on_any_thread_count(photo, streamed, options):
    crop = photo[:333, :301]
    run = compression_pipeline(**options).run(crop)
    with pca.use_threads(1):
        assert pca.compress(crop, **options) == run.encoded.to_bytes()
    back, measures = pca.decompress(run.encoded.to_bytes()), run.measures
    assert len(run.encoded.spans) > 20
    assert np.array_equal(back, run.output())
    assert measures["bytes"] == len(run.encoded.to_bytes())
    assert measures["mse"] == pytest.approx(np.mean((back.astype(float) - crop) ** 2))
    assert measures["max_error"] == np.abs(back.astype(int) - crop).max() <= options.get("max_error", 255)
    assert "psnr" not in options or 33 <= measures["psnr"] <= 33.2
    assert "size" not in options or 0.95 * 9000 <= measures["bytes"] <= 9000


def test_exact_and_lossy_tiles_share_one_promise(photo, streamed):
    page = photo[:256, :256].copy()
    page[:128] = 255 * (np.random.default_rng(0).random((128, 256, 1)) < 0.03)
    back, _ = round_trip(page, psnr=40)
    assert np.array_equal(back[:128], page[:128])
    assert 40 <= psnr(page, back) <= 40.2


@pytest.mark.parametrize(("dtype", "target"), [("f4", 125), ("f8", 200), ("i4", 150), ("u2", 95)])
def test_very_high_qualities_are_met_closely(dtype, target):
    data = smooth_and_noisy((80, 90), dtype)
    assert target <= psnr(data, round_trip(data, psnr=target)[0]) <= target + 0.2


@pytest.mark.parametrize("ulps", [0.3, 1, 1.7, 40])
def test_a_bound_near_round_off_holds_after_the_cast(ulps):
    data = (1e6 + 100 * smooth_and_noisy((50, 60), "f8")).astype("f4")
    bound = ulps * float(np.spacing(np.float32(1e6)))
    assert np.abs(round_trip(data, max_error=bound)[0].astype(float) - data).max() <= bound


def test_integers_beyond_floats_keep_a_bound():
    data = np.uint64(2**63) + smooth_and_noisy((30, 30), "u1").astype("u8")
    back = round_trip(data, max_error=2)[0]
    assert (np.maximum(back, data) - np.minimum(back, data)).max() <= 2


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-30), (-5e20, 1e15)])
@pytest.mark.parametrize("options", [{"within_noise": 0.5}, {"psnr": 40}, {"k": 10}])
def test_offset_and_unit_do_not_matter(options, offset, unit):
    data = smooth_and_noisy((90, 70), "f8") + np.random.default_rng(1).normal(0, 0.05, (90, 70))
    plain, size = round_trip(data, **options)
    moved, moved_size = round_trip(data * unit + offset, **options)
    assert moved_size == pytest.approx(size, rel=0.02)
    assert psnr(data, (moved - offset) / unit) == pytest.approx(psnr(data, plain), abs=0.2)


@pytest.mark.parametrize("options", [{"within_noise": 0.5}, {"psnr": 30}, {"k": 3}, {"size": 1500}, {"max_error": 0.1}])
def test_alpha_gaps_constant_channels_and_metadata_are_exact(options):
    samples = smooth_and_noisy((40, 50, 5))
    samples[..., 1], samples[..., 2], samples[..., 4] = 0.123, np.nan, np.arange(50) / 7
    samples[3:9, 5, 0], samples[0, 0, 3] = np.nan, -np.inf
    metadata = {"icc": b"\0\xff", "nested": [{"µm": 0.5, "blob": b""}, None]}
    back = pca.decompress(pca.compress(pca.Data(samples, "YXS", metadata, alpha=True), **options))
    assert back.metadata.pop("provenance")[0].split()[2] == "compress"
    assert (back.axes, back.metadata, back.alpha) == ("YXS", metadata, True)
    assert back.samples[..., [1, 2, 4]].tobytes() == samples[..., [1, 2, 4]].tobytes()
    assert np.array_equal(np.isnan(back.samples), np.isnan(samples)) and back.samples[0, 0, 3] == -np.inf


def test_sizes_beside_png(photo):
    page = Image.new("RGB", (500, 300), "white")
    for line in range(20):
        ImageDraw.Draw(page).text((9, 14 * line), f"{line**9}: the quick brown fox " * 3, fill="navy")
    page = np.asarray(page)
    assert round_trip(page)[1] < png_size(page)
    assert round_trip(photo, max_error=0)[1] < 0.85 * png_size(photo)
    assert round_trip(np.full((900, 900, 3), 7, "u1"), psnr=30)[1] < 100


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_large_8_bit_planes_are_exact_and_gain_from_values_that_recur(photo, channels):
    light = photo[150:340, 150:330, 1:2] // 3 + np.random.default_rng(0).integers(0, 3, (190, 180, 1))
    graded = np.rint(light * 2.6 + 7 * np.arange(channels)).astype("u1")
    graded[50, 60], graded[51, 60] = 255, 0
    back, size = round_trip(graded, max_error=0, channel_axis=-1)
    assert np.array_equal(back, graded)
    # Plain prediction would pay log2(2.6) bits a sample for the gaps between the values.
    assert 8 * (size - round_trip(light.astype("u1"), max_error=0)[1]) < 0.9 * np.log2(2.6) * light.size


def test_typed_decimals_cost_no_more_than_their_integers():
    integers = np.rint(1000 * smooth_and_noisy((4000, 2), "f8"))
    back, size = round_trip(integers / 1000, max_error=0)
    assert back.tobytes() == (integers / 1000).tobytes()
    assert size < 1.05 * round_trip(integers.astype("i2"), max_error=0)[1]


@pytest.mark.parametrize(
    ("axes", "frame"), [("TYX", (5, 5)), ("RYX", (5, 5)), ("RYXS", (4, 6, 3)), ("RT", (9,)), ("TZYX", (2, 3, 4))]
)
def test_many_small_frames_share_tiles_and_keep_their_promises(axes, frame):
    data = pca.Data(smooth_and_noisy((700, *frame), "u2"), axes, alpha="S" in axes)
    run = compression_pipeline(max_error=300).run(data)
    assert len(run.encoded.spans) == 1
    assert np.abs(run.encoded.record().samples[333:340] - data.samples[333:340].astype(int)).max() <= 300
    assert np.array_equal(round_trip(data)[0], data.samples)
    assert (
        40
        <= compression_pipeline(psnr=40).run(data).measures["psnr"]
        <= psnr(data, round_trip(data, psnr=40)[0]) + 1e-9
    )


def test_very_many_channels():
    data = smooth_and_noisy((30, 1500))
    assert 35 <= psnr(data, round_trip(data, channel_axis=-1, psnr=35)[0]) <= 35.2


@pytest.mark.parametrize("metadata", [{}, {"exif": np.random.default_rng(8).bytes(955)}])
def test_too_small_a_size_names_one_that_works(photo, metadata):
    data = pca.Data(photo[:80, :80], "YXS", metadata)
    with pytest.raises(pca.PcaDenoiseError, match="least size") as refusal:
        pca.compress(data, size=9)
    least = int(re.findall(r"[\d,]+$", str(refusal.value))[0].replace(",", ""))
    assert round_trip(data, size=least)[1] <= least
    with pytest.raises(pca.PcaDenoiseError, match="least size"):
        pca.compress(data, size=least - 2)


def test_a_generous_size_gives_an_exact_file(photo):
    assert np.array_equal(round_trip(photo[:90, :90], size="1M")[0], photo[:90, :90])


def test_denoising_first_gives_a_smaller_and_cleaner_file(photo):
    clean = photo[:128, 128:256]
    noisy = (clean + np.random.default_rng(9).normal(0, 15, clean.shape)).clip(0, 255).astype("u1")
    (plain, plain_size), (cleaned, size) = round_trip(noisy, psnr=40), round_trip(noisy, psnr=40, denoise=True)
    assert np.array_equal(cleaned, round_trip(pca.denoise(noisy), psnr=40)[0])
    assert size < plain_size / 4
    assert psnr(clean, cleaned) > psnr(clean, plain) + 5


def test_sizes_as_text():
    assert [*map(parse_size, ["200k", "1.5MB", "64 KiB", "1_000", 2e4])] == [200_000, 1_500_000, 65_536, 1000, 20_000]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"k": 5, "psnr": 30}, "k and psnr"),
        ({"psnr": float("nan")}, "psnr"),
        ({"max_error": -1}, "max_error"),
        ({"size": "large"}, "200k"),
        ({"size": 0}, "size"),
        ({"quality": 101}, "quality"),
        ({"quality": 80, "size": 900}, "each set the rate"),
        ({"psnr": 30, "patch": 4}, "patch goes with k"),
    ],
)
def test_wrong_options_are_named(photo, options, words):
    with pytest.raises(pca.OptionError, match=words):
        pca.compress(photo, **options)


def test_metadata_that_cannot_be_stored_are_refused(photo):
    with pytest.raises(pca.PcaDenoiseError, match="metadata"):
        pca.compress(pca.Data(photo[:8, :8], "YXS", {"when": object()}))


@pytest.mark.parametrize("shape", [(7,), (64, 64), (9, 10, 11)])
def test_more_room_never_costs_quality_and_enough_is_exact(shape):
    data = np.random.default_rng(0).normal(size=shape)
    exact = round_trip(data, max_error=0)[1]
    for budget in (exact - 1, exact - 3):
        assert np.abs(round_trip(data, size=budget)[0] - data).max() < 1e-3
    for budget in (exact, 2 * exact, 10**9):
        assert np.array_equal(round_trip(data, size=budget)[0], data)


@pytest.mark.parametrize("share", [0.8, 0.87, 0.95])
def test_a_size_between_the_finest_grid_and_the_exact_file_is_used(share):
    data = np.sin(np.arange(90)[:, None] / 9) * np.cos(np.arange(80) / 7)
    budget = int(share * round_trip(data, max_error=0)[1])
    assert 0.95 * budget <= round_trip(data, size=budget)[1] <= budget


@pytest.mark.parametrize("seed", range(8))
def test_a_projection_stays_in_the_inputs_range(seed):
    data = (140 + 50 * np.sin(np.arange(70) / (2 + seed))).astype("u1")
    for k in (1, 2, 3):
        back = round_trip(data, k=k)[0]
        assert data.min() <= back.min() <= back.max() <= data.max()
