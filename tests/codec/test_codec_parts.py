import numpy as np
import pytest

from pcadenoise.codec.entropy.features import DIRECT, PLAIN
from pcadenoise.codec.entropy.stream import Stream
from pcadenoise.codec.tiles.analysis import Analysis
from pcadenoise.codec.tiles.components import Components
from pcadenoise.codec.tiles.planes import Transform, read_planes, write_planes
from pcadenoise.codec.tiles.scale import code_of, step_of
from pcadenoise.codec.transform.bases import Rotation
from pcadenoise.codec.transform.learning import Patches, learn_rotations
from pcadenoise.codec.transform.quantiser import STEADY_PRICE, quantise_untransformed
from pcadenoise.codec.transform.trellis import NEXT_STATE
from pcadenoise.codec.wire import Reader, numbers, packed, signed


def test_fields_come_back():
    values = [0, 127, 128, 2**64, -1, -(2**63)]
    text = b"ab" * 5000
    reader = Reader(numbers(*values[:4]) + signed(values[4]) + signed(values[5]) + packed(text))
    assert [*(reader.number() for _ in range(4)), reader.signed(), reader.signed()] == values
    assert reader.packed(len(text)) == text
    assert reader.position < 200


@pytest.mark.parametrize("step", [1e-15, 0.03, 1.0, 777.0])
def test_a_step_code_is_just_below_its_step(step):
    assert step_of(code_of(step)) <= step < step_of(code_of(step) + 1)


@pytest.mark.parametrize("sigma", [0.4, 3, 50_000])
def test_the_entropy_coder_is_near_the_entropy(sigma):
    levels = np.rint(np.random.default_rng(0).normal(0, sigma, (200, 300))).astype(np.int32)
    writer = Stream()
    writer.write_plane(levels, PLAIN)
    content = writer.finish()
    shares = np.unique(levels, return_counts=True)[1] / levels.size
    bits = -shares @ np.log2(shares) if sigma < 10 else np.log2(sigma * np.sqrt(2 * np.pi * np.e))
    assert np.array_equal(Stream(content).read_plane(*levels.shape, PLAIN), levels)
    assert bits <= 8 * len(content) / levels.size < 1.04 * bits


@pytest.mark.parametrize("seed", range(4))
def test_any_integers_come_back_from_a_stream(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, [6, 2500])
    planes = (rng.choice([-1, 0, 1], (3, *shape)) * (2 ** rng.uniform(0, 25, (3, *shape)) - 1)).astype(np.int32)
    planes[:, :, : shape[1] // 2] //= 2**22
    writer = Stream()
    for plane in planes:
        writer.write_plane(plane, PLAIN)
    reader = Stream(writer.finish())
    assert all(np.array_equal(reader.read_plane(*shape, PLAIN), plane) for plane in planes)


def test_the_trellis_follows_its_states_and_beats_rounding():
    scores = np.random.default_rng(1).normal(0, 20, (100, 500)).astype(np.float32)
    levels, stream = quantise_untransformed(scores, STEADY_PRICE), Stream()
    state = 0
    for level in np.abs(levels[0]):
        assert level == 0 or level % 2 == state % 2
        state = NEXT_STATE[state, (level + 1) // 2 % 2]
    stream.write_plane(levels, DIRECT)
    rounded = Stream()
    rounded.write_plane(np.rint(scores / 2), PLAIN)
    extra_bits = 8 * (len(stream.finish()) - len(rounded.finish())) / levels.size
    rounding_error = 2**2 / 12 * 4**-extra_bits  # at the trellis's size
    assert 10 * np.log10(rounding_error / np.mean((scores - levels) ** 2)) > 0.9


@pytest.mark.parametrize("shape", [(70, 93), (1, 3001), (3, 200), (130, 2), (4, 4)])
def test_planes_come_back_within_the_step_and_as_the_encoder_saw_them(shape):
    walk = np.random.default_rng(2).normal(0, 300, (2, *shape)).cumsum(axis=1).cumsum(axis=2).astype(np.float32)
    quantised, stream = Analysis(walk).quantise(1), Stream()
    write_planes(stream, quantised.transform.geometry, quantised.planes)
    decoded = read_planes(
        Stream(stream.finish()), Transform.read(Reader(quantised.transform.fields()), *shape), count=2
    )
    assert np.array_equal(decoded.values, quantised.values)
    assert np.mean((decoded.values - walk) ** 2) < 0.5


def test_a_planted_turn_of_the_basis_is_learned():
    scores = np.random.default_rng(3).normal(0, [5, 40, 9, 2, 1, 1, 1, 1], (500, 1, 8)).astype(np.float32)
    Rotation(1, 3, 1, 3, -12).apply(scores.T)
    assert learn_rotations([Patches((0, 3), scores)]) == [Rotation(1, 3, 1, 3, 12)]


@pytest.mark.parametrize("among_samples", [False, True])
def test_components_stay_orthonormal_however_coarse(among_samples):
    integers = np.random.default_rng(4).integers(-2, 3, (3, 24)) + 5 * np.eye(3, 24, 2, int)
    components = Components((2, 4, 3), integers)
    vectors = (components.among_samples() if among_samples else components).vectors(24, np.zeros(24))[0]
    stored = components.vectors(3, np.zeros(24))[0]
    assert np.allclose(vectors @ vectors.T, np.eye(24), atol=1e-5)
    assert np.allclose(np.abs(vectors[:3] @ stored.T), np.eye(3), atol=1e-5)
