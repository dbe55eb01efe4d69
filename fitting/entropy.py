"""Fits the entropy coder's networks and first tables.

    python fitting/entropy.py FOLDER OUTPUT.npz

FOLDER holds photos/*.png and, optionally, phones/*_noisy.png. Every sixth scene is kept aside. The result is part of
the .pcaz format: pcadenoise/codec/entropy/model.npz may change only with a new version, beside the old one.
"""

import argparse
import os
import tempfile
from pathlib import Path

os.environ["NUMBA_CACHE_DIR"] = (_CACHE := tempfile.TemporaryDirectory()).name  # the kernels are altered below

import numba
import numpy as np
from entropy_corpus import jobs
from scipy.special import softmax

import pcadenoise as pca
from pcadenoise.codec.entropy import features, levels, stream, walks
from pcadenoise.codec.entropy.coder import CONTEXTS, OUTPUT_SHIFT, POSITION, VARIANTS
from pcadenoise.codec.entropy.vectors import HIDDEN, MOST_FEATURES, NETWORK_ROWS, SYMBOLS, TOTAL_BITS, VALUES
from pcadenoise.codec.pointers import pointer
from pcadenoise.codec.tiles import integers
from pcadenoise.codec.transform.vectors import LANES, add_multiple, fill

NETWORKS = features.KINDS * features.QUESTIONS
RECORD = MOST_FEATURES + 3  # the features, then the network, the variant and the symbol
UNUSED = 255  # in the place of a feature that a network does not have
KNOT_SPACING = 4  # contexts; the tables between knots are interpolated
ROW_UNIT = 32  # of the stored rows; the output's weights take the rest of OUTPUT_SHIFT
MOST_FROM_STREAM = 25_000  # records of one network, so that no single input dominates it
BATCH, MOST_BATCHES, MOST_EPOCHS, LEARNING_RATE, DECAY = 2048, 20_000, 20, 0.02, 0.01
RARE = 30  # a value seen less often takes the row of the nearest common one


@numba.njit
def _note_features(networks, _, features):
    for place in range(MOST_FEATURES):
        networks[place] = features[place] if place < len(features) else UNUSED
    return 0


@numba.njit
def _note_symbol(state, network, variant, _, symbol):
    start = state.registers[POSITION]
    for place in range(MOST_FEATURES):
        state.words[start + place] = state.networks[place]
    for place, value in enumerate((network, variant, symbol)):
        state.words[start + MOST_FEATURES + place] = value
    state.registers[POSITION] += RECORD
    return symbol


def gather(photos: list[Path], noisy: list[Path], rng: np.random.Generator) -> list[np.ndarray]:
    """Each network's records, from an encoder that writes its questions down instead of coding their answers."""
    found: list[list[np.ndarray]] = [[np.zeros((0, RECORD), np.uint8)] for _ in range(NETWORKS)]

    def finish(self: stream.Stream) -> bytes:
        records = np.concatenate(self._words).astype(np.uint8).reshape(-1, RECORD)
        for network in np.flatnonzero(np.bincount(records[:, -3])):
            own = np.flatnonzero(records[:, -3] == network)
            found[network].append(records[rng.choice(own, min(len(own), MOST_FROM_STREAM), replace=False)])
        return bytes(len(records) // 8)

    for module in (levels, walks):
        module.evaluate, module.code_symbol = _note_features, _note_symbol
    levels.correction, levels.correct = numba.njit(lambda *_: 0), numba.njit(lambda *_: None)
    levels.code_bits = numba.njit(lambda _, count, value: value & (1 << count) - 1)
    stream.first_model = lambda: (np.zeros(MOST_FEATURES, np.int16), np.zeros((1, SYMBOLS), np.int32))
    stream.MOST_WORDS_PER_LEVEL, stream.Stream.finish = 4 * RECORD, finish
    integers.MOST_MATCHED_ACTIVITY = -1  # matched planes ask the networks nothing
    with pca.use_threads(1):
        for samples, options in jobs(photos, noisy, rng):
            pca.compress(samples, channel_axis=-1, **options)
    return [rng.permutation(np.concatenate(each)) for each in found]


@numba.njit(fastmath=True, error_model="numpy")
def add_gradients(records, count, rows, logits, row_sums, logit_sums):
    """The bits of records with `count` features. `rows[0]` is the output's weights, and `rows[-1]` a bias."""
    arrays, one, bits = np.empty((2, LANES), np.float32), np.float32(1), 0.0
    hidden, shares, weights, sums = pointer(arrays[0]), pointer(arrays[1]), pointer(rows), pointer(row_sums)
    for index in range(len(records)):
        output, total, pull = np.float32(0), np.float32(0), np.float32(0)
        fill(hidden, 0, 0)
        add_multiple(hidden, 0, one, weights, NETWORK_ROWS * HIDDEN)
        for place in range(count):
            add_multiple(hidden, 0, one, weights, (1 + place * VALUES + records[index, place]) * HIDDEN)
        for unit in range(HIDDEN):
            output += max(hidden[unit], np.float32(0)) * weights[unit]
        position = min(max(output + CONTEXTS / 2, 0.5), CONTEXTS - 0.5) / KNOT_SPACING
        knot, variant, symbol = int(position), records[index, -2], records[index, -1]
        lower, part, tables = (variant * logits.shape[1] + knot) * SYMBOLS, np.float32(position - knot), pointer(logits)
        for other in range(logits.shape[2]):
            logit = tables[lower + other] + part * (tables[lower + SYMBOLS + other] - tables[lower + other])
            shares[other] = odds(logit)
            total += shares[other]
        bits -= np.log2(shares[symbol] / total + np.float32(2**-TOTAL_BITS))
        for other in range(logits.shape[2]):
            shares[other] = shares[other] / total - np.float32(other == symbol)
            pull += shares[other] * (tables[lower + SYMBOLS + other] - tables[lower + other]) / np.float32(KNOT_SPACING)
        add_multiple(pointer(logit_sums), lower, one - part, shares, 0)
        add_multiple(pointer(logit_sums), lower + SYMBOLS, part, shares, 0)
        pull *= abs(output) < CONTEXTS / 2 or pull * output > 0  # beyond the last context, only a way back counts
        for unit in range(rows.shape[1]):
            sums[unit] += pull * max(hidden[unit], np.float32(0))
            hidden[unit] = weights[unit] * np.float32(hidden[unit] > 0)
        add_multiple(sums, NETWORK_ROWS * HIDDEN, pull, hidden, 0)
        for place in range(count):
            add_multiple(sums, (1 + place * VALUES + records[index, place]) * HIDDEN, pull, hidden, 0)
    return bits + 0 * arrays[0, 0]  # which keeps the array alive


@numba.extending.register_jitable
def odds(logit):
    """Near the exponential, and many times quicker."""
    return (np.float32(1) + logit * np.float32(1 / 256)) ** 256


def fit(records: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """One network's stored rows and shares, by Adam with decoupled weight decay."""
    count = np.count_nonzero(records[0, :MOST_FEATURES] != UNUSED)
    seen = np.array([np.bincount(records[: 2**20, place], minlength=VALUES) for place in range(count)])
    rows = np.zeros((NETWORK_ROWS + 1, HIDDEN), np.float32)
    ramps = (np.arange(VALUES) - records[: 2**16, :count].mean(axis=0)[:, None]) / VALUES
    rows[1 : 1 + count * VALUES] = (ramps[..., None] * rng.normal(0, 0.5, (count, 1, HIDDEN))).reshape(-1, HIDDEN)
    rows[0], rows[-1] = np.resize([2, -2], HIDDEN), 0.2
    # The tables start as bells whose peak moves up the symbols that occur.
    logits, symbols = np.zeros((VARIANTS, CONTEXTS // KNOT_SPACING + 1, SYMBOLS), np.float32), np.arange(SYMBOLS)
    for variant, table in enumerate(logits):
        own = np.bincount(records[records[:, -2] == variant, -1], minlength=SYMBOLS)
        peaks = np.linspace(-8, 8, len(table))[:, None] + own @ symbols / max(1, own.sum())
        table[:] = np.log(softmax(-((symbols - peaks) ** 2) / 4 - 30 * (own == 0), axis=1) + 1e-5 * (own > 0) + 1e-12)
    parts, batches = (rows, logits), min(MOST_BATCHES, max(300, MOST_EPOCHS * len(records) // BATCH))
    means, squares, bits = [0 * part for part in parts], [0 * part for part in parts], 0.0
    for batch in range(batches):
        start, sums = batch * BATCH % max(1, len(records) - BATCH), [np.zeros_like(part) for part in parts]
        bits += (add_gradients(records[start : start + BATCH], count, *parts, *sums) / BATCH - bits) / 100
        rate = LEARNING_RATE * min(1, (batch + 1) / 100) * (1 - batch / batches)
        for part, gradient, mean, square in zip(parts, sums, means, squares, strict=True):
            mean += (gradient - mean) / 10
            square += (gradient**2 - square) / min(batch + 1, 300) + 1e-6
            part -= rate * mean / (np.sqrt(square) + 0.1)
        rows[1:-1] *= 1 - rate * DECAY
    print(f"{len(records):9,} records, {bits:.4f} bits each", flush=True)
    return _stored_rows(rows, seen), _stored_shares(logits) * np.isin(range(VARIANTS), records[:, -2])[:, None, None]


def _stored_rows(rows: np.ndarray, seen: np.ndarray) -> np.ndarray:
    by_feature = rows[1:-1].reshape(MOST_FEATURES, VALUES, HIDDEN)
    for own, uses in zip(by_feature, seen, strict=False):
        common = np.flatnonzero(uses >= min(RARE, uses.max()))
        own[:] = own[common[np.abs(np.arange(VALUES)[:, None] - common).argmin(axis=1)]] + rows[-1] / len(seen)
    stored = np.r_[rows[:1] * 2**OUTPUT_SHIFT / ROW_UNIT, rows[1:-1] * ROW_UNIT]
    return np.rint(stored).clip(-127, 127).astype(np.int8)


def _stored_shares(logits: np.ndarray) -> np.ndarray:
    knots, parts = np.divmod((np.arange(CONTEXTS) + 0.5) / KNOT_SPACING, 1)
    lower, upper = logits[:, knots.astype(int)], logits[:, knots.astype(int) + 1]
    ends = odds(lower + parts[:, None] * (upper - lower).astype(float)).cumsum(axis=-1)
    return np.diff(np.rint(ends / ends[..., -1:] * (2**TOTAL_BITS - SYMBOLS)), prepend=0).astype(np.uint16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    scenes = sorted({path.stem.removesuffix("_half") for path in arguments.folder.glob("photos/*.png")})
    paths = sorted(arguments.folder.glob("photos/*.png"))
    photos = [path for path in paths if path.stem.removesuffix("_half") not in scenes[::6]]
    networks = np.zeros((NETWORKS, NETWORK_ROWS, HIDDEN), np.int8)
    shares = np.zeros((NETWORKS, VARIANTS, CONTEXTS, SYMBOLS), np.uint16)
    for network, records in enumerate(gather(photos, sorted(arguments.folder.glob("phones/*_noisy.png")), rng)):
        if len(records):
            print("kind {}, question {}:".format(*divmod(network, features.QUESTIONS)), end=" ")
            networks[network], shares[network] = fit(records, rng)
    np.savez_compressed(arguments.output, networks=networks, shares=shares)


if __name__ == "__main__":
    main()
