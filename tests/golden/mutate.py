"""Decodes mutants of the golden files, with their checksums repaired: `python mutate.py COUNT [SEED]`.

Each must give an array or a one-line `PcaDenoiseError`. Prints how many gave which, and the peak memory in MB.
"""

import io
import json
import sys
import tracemalloc
import warnings
import zlib
from pathlib import Path

import numpy as np

import pcadenoise as pca
from pcadenoise.codec.container.file import Encoded
from pcadenoise.codec.wire import numbers, string


def parts_of(blob):
    """The version, the header and the tiles."""
    encoded = Encoded.open(io.BytesIO(blob))
    return [blob[4], encoded.header.content, *map(encoded.store.get, encoded.spans)]


def joined(version, header, *tiles):
    parts = [b"PCAZ" + bytes([version]) + string(header + numbers(*map(len, tiles))), *tiles]
    return b"".join(part + zlib.crc32(part).to_bytes(4, "little") for part in parts)


def mutated(part, rng):
    # The plain fields come first, so places near the start are favoured.
    place = min(int(len(part) ** rng.uniform(0, 1.02)) - 1, len(part) - 1)
    before, after = part[:place], part[place + 1 :]
    return [
        before,
        before + after,
        before + bytes([part[place] ^ 1 << rng.integers(8)]) + after,
        before + rng.bytes(1) + after,
        before + numbers(2 ** int(rng.integers(64))) + after,
        before + rng.bytes(len(after)),
        before + bytes([rng.choice([0, 255])]) * len(part),
    ][rng.integers(7)]


def main(count, seed=0):
    warnings.simplefilter("error")
    rng, outcomes = np.random.default_rng(seed), {"arrays": 0, "errors": 0}
    blobs = [path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.pcaz"))]
    for blob in blobs:
        pca.decompress(blob)  # compiles, before memory is traced
    files = [parts_of(blob) for blob in blobs]
    tracemalloc.start()
    for index in range(count):
        parts = list(files[index % len(files)])
        chosen = rng.integers(2, len(parts)) if rng.random() < 0.7 else 1
        parts[chosen] = mutated(parts[chosen], rng)
        try:
            np.asarray(pca.decompress(joined(*parts)))
            outcomes["arrays"] += 1
        except pca.PcaDenoiseError as error:
            assert "\n" not in str(error) and "checksum" not in str(error)
            outcomes["errors"] += 1
    print(json.dumps({**outcomes, "megabytes": tracemalloc.get_traced_memory()[1] / 2**20}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
