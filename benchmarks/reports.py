"""How long a report takes, and how near its suggested k is to the best one.

python benchmarks/reports.py time [--large]
python benchmarks/reports.py k FOLDER...       # each holds pairs named *noisy* and *clean*
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from harness import cost, print_table
from inputs import scene

import pcadenoise as pca

REPEATS = 5


def time_report(height: int, width: int, repeats: int) -> list[object]:
    with tempfile.TemporaryDirectory() as folder:
        source, page = Path(folder, "photo.png"), Path(folder, "photo.html")
        pca.write(source, scene(height, width))
        cells: list[object] = [f"{height}×{width}"]
        for options in (["--no-rates"], []):
            costs = [cost("report", source, "-o", page, "--force", *options) for _ in range(repeats)]
            cells.append(f"{statistics.median(seconds for seconds, _ in costs):.1f}")
        return [*cells, f"{costs[-1][1]:.0f}", f"{page.stat().st_size / 1e6:.1f}"]


def compare_k(folder: Path) -> list[object]:
    ranks, losses = [], []
    for path in sorted(folder.glob("*noisy*")):
        clean = pca.read(path.with_name(path.name.replace("noisy", "clean")))
        found = pca.analyse(pca.read(path), reference=clean, rates=False)
        errors = found.clean_error.total
        ranks.append((found.suggested_k, found.clean_error.best_k))
        losses.append(10 * np.log10(errors[found.suggested_k - 1] / errors.min()))
    medians = (f"{median:g}" for median in np.median(ranks, axis=0))
    return [folder.name, len(ranks), *medians, f"{np.mean(losses):.2f}", f"{max(losses):.2f}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["time", "k"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--large", action="store_true", help="also time 24 megapixels")
    arguments = parser.parse_args()
    if arguments.what == "time":
        sizes = [(1000, 1000, REPEATS), (4000, 6000, 1)][: 1 + arguments.large]
        header = ["Photo", "`--no-rates`, s", "`report`, s", "Peak MB", "Page, MB"]
        print_table(header, (time_report(*size) for size in sizes))
    else:
        header = ["Pairs", "Count", "Median suggested k", "Median best k", "Mean loss, dB", "Worst loss, dB"]
        print_table(header, map(compare_k, arguments.folders))
