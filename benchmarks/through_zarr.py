"""Writing and reading a compressed Zarr store, beside a .pcaz file of the same samples at the same rate."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import zarr
from harness import print_table, timed
from inputs import scene

import pcadenoise as pca
from pcadenoise.zarr import write_compressed

RATES = ({"max_error": 0}, {"max_error": 4}, {"psnr": 36}, {"within_noise": 0.5})


def inputs(scale: int) -> dict[str, pca.Data]:
    drifting = scene(256 + 32 * scale, 256, sigma=0)[..., 1] * 4.0
    frames = np.stack([drifting[start : start + 256] for start in range(32 * scale)])
    return {
        f"512×{512 * scale} grey picture": pca.Data(scene(512, 512 * scale)[..., 0], "YX"),
        f"{scale} MP colour picture": pca.Data(scene(1000, 1000 * scale), "YXS"),
        f"{32 * scale}×256×256 counts": pca.Data(np.random.default_rng(0).poisson(frames).astype(np.uint16), "TYX"),
    }


def compare(data: pca.Data, rate: dict[str, float], folder: Path, repeats: int) -> Iterator[str]:
    file, stores = folder / "a.pcaz", [Path(tempfile.mkdtemp(dir=folder), "a.zarr") for _ in range(repeats)]
    store = stores[0]
    size, write_file = timed(lambda: file.write_bytes(pca.compress(data, **rate)), repeats)
    measures, write_store = timed(lambda: write_compressed(stores.pop(), data, **rate), repeats)
    _, read_file = timed(lambda: np.asarray(pca.open_compressed(file)), repeats)
    _, read_store = timed(lambda: zarr.open(store, mode="r")[...], repeats)
    for own, through_zarr in ((write_file, write_store), (read_file, read_store)):
        yield f"{own:.2f} s; {through_zarr / own:.2f}"
    yield f"{measures['bytes'] / size:.2f}"


def rows(scale: int, folder: Path, repeats: int) -> Iterator[list[str]]:
    for name, data in inputs(scale).items():
        corner = data.replace(samples=data.samples[(slice(64),) * len(data.axes)])
        for rate in RATES:
            list(compare(corner, rate, folder, 1))  # loads the kernels
            yield [name, " ".join(map(str, *rate.items())), *compare(data, rate, folder, repeats)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true", help="ten times the samples, timed once")
    scale, repeats = (10, 1) if parser.parse_args().large else (1, 3)
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Input", "Rate", "Writing: .pcaz; Zarr ÷ .pcaz", "Reading: the same", "Bytes: Zarr ÷ .pcaz"]
        print_table(header, rows(scale, Path(scratch), repeats))
