"""Time and peak memory of whole commands on a colour picture of 10 and 100 megapixels, on threads and on a cluster."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness import cost, print_table
from inputs import scene

import pcadenoise as pca

TERABYTE = 1e12
SHAPES = ((256, 256), (2500, 4000), (10_000, 10_000))  # the first only absorbs compiling


def rows(folder: Path) -> Iterator[list[str]]:
    tiff, zarr, packed = folder / "in.tif", folder / "in.zarr", folder / "in.pcaz"
    jobs = {
        "`denoise --preset fast`, TIFF": ("denoise", tiff, "--preset", "fast"),
        "`denoise`, TIFF": ("denoise", tiff),
        "`compress --psnr 36`, TIFF": ("compress", tiff, "--psnr", 36),
        "`decompress`, TIFF": ("decompress", packed),
        "`denoise --preset fast`, Zarr": ("denoise", zarr, "--preset", "fast"),
        "the same, `--scheduler local`": ("denoise", zarr, "--preset", "fast", "--scheduler", "local"),
    }
    costs = []
    for shape in SHAPES:
        picture = scene(*shape)
        for path in (tiff, zarr):
            pca.write(path, picture, force=True)
        costs.append({name: cost(*job, "--force") for name, job in jobs.items()})
    for name in jobs:
        small, large = costs[1][name], costs[2][name]
        hours = large[0] / picture.nbytes * TERABYTE / 3600
        yield [name, *(f"{seconds:.1f} s, {peak:.0f} MB" for seconds, peak in (small, large)), f"{hours:.0f}"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(["Command", "10 MP", "100 MP", "Hours a terabyte"], rows(Path(scratch)))
