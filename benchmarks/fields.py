"""Simulation fields beside SPERR: bytes at equal PSNR, and encoding speed.

python benchmarks/fields.py FIELD.npy...
"""

import argparse
from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from compression import psnr, size_ratio
from harness import print_table, timed

import pcadenoise as pca

LEVELS, PEER_LEVELS, TIMED_LEVEL = (50, 65, 80), (44, 56, 68, 80, 90), 65


def row(path: Path) -> tuple[str, str, str]:
    field = np.load(path)
    ours, theirs = partial(pca.compress, field), partial(imagecodecs.sperr_encode, field, mode="psnr")
    own = [(psnr(field, pca.decompress(blob)), len(blob)) for blob in (ours(psnr=level) for level in LEVELS)]
    blobs = [theirs(level=level) for level in PEER_LEVELS]
    other = [(psnr(field, imagecodecs.sperr_decode(blob).reshape(field.shape)), len(blob)) for blob in blobs]
    speed = timed(partial(theirs, level=TIMED_LEVEL), 3)[1] / timed(partial(ours, psnr=TIMED_LEVEL), 3)[1]
    return path.stem, f"{size_ratio(own, other):.2f}", f"{speed:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("fields", type=Path, nargs="+")
    print_table(["Over SPERR's, 50 to 80 dB", "Bytes", "Encoding speed"], map(row, parser.parse_args().fields))
