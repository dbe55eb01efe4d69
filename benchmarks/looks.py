"""Bytes at equal SSIMULACRA 2, which follows what people see, beside JPEG, JPEG XL and AVIF at their own defaults.

    python benchmarks/looks.py [FOLDER]

FOLDER holds 8-bit colour PNG files. Without it, scikit-image's pictures are used. It needs `pip install ssimulacra2`.
"""

import argparse
import io
import tempfile
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
from compression import Curve, mean, saved, size_ratio
from harness import pictures, print_table
from PIL import Image
from ssimulacra2 import compute_ssimulacra2

import pcadenoise as pca

QUALITIES = (30, 50, 70, 88)
Codec = tuple[Callable[[np.ndarray, int], bytes], Callable[[bytes], np.ndarray]]


def through_pillow(name: str) -> Codec:
    return (
        lambda photo, quality: saved(photo, name, quality=quality, optimize=True),
        lambda blob: np.asarray(Image.open(io.BytesIO(blob))),
    )


OURS: Codec = lambda photo, quality: pca.compress(photo, quality=quality), pca.decompress
PEERS: dict[str, Codec] = {
    "JPEG": through_pillow("JPEG"),
    "JPEG XL": (lambda photo, quality: imagecodecs.jpegxl_encode(photo, level=quality), imagecodecs.jpegxl_decode),
    "AVIF": through_pillow("AVIF"),
}


def curve(photo: np.ndarray, codec: Codec) -> Curve:
    points = []
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(photo).save(source := Path(folder, "source.bmp"))
        for quality in QUALITIES:
            blob = codec[0](photo, quality)
            Image.fromarray(codec[1](blob)).save(decoded := Path(folder, "decoded.bmp"))
            points.append((float(compute_ssimulacra2(source, decoded)), len(blob)))
    return points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    photos = list(pictures(parser.parse_args().folder, ("astronaut", "coffee", "chelsea")).values())
    ours, rows = [curve(photo, OURS) for photo in photos], []
    for name, peer in PEERS.items():
        ratios = [size_ratio(own, curve(photo, peer)) for own, photo in zip(ours, photos, strict=True)]
        rows.append((f"{name} at equal SSIMULACRA 2", f"{mean(ratios):.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}"))
    print_table([f"{len(photos)} photos, our bytes over those of", "Mean", "Range"], rows)
    scores = np.median([[score for score, _ in own] for own in ours], axis=0)
    print_table(["`--quality`", *map(str, QUALITIES)], [["Median SSIMULACRA 2", *(f"{each:.0f}" for each in scores)]])


if __name__ == "__main__":
    main()
