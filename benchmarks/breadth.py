"""Seconds for every command and public function, on a tiny and a large input of each kind, and for the first run."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from harness import cost, print_table, timed
from inputs import KINDS, make

import pcadenoise as pca

JOBS = (
    "info",
    "denoise",
    "compress",
    "lossless",
    "decompress",
    "fit",
    "report",
    "experiment",
    "table",
    "read",
    "write",
)
PSNR = 40


def commands(kind: str, source: Path, is_large: bool) -> dict[str, tuple[object, ...]]:
    out = source.parent / "out"
    out.mkdir(exist_ok=True)
    into = ("-o", out, "--force")
    if kind == "table":
        return {"table": ("table", source, *into), "info": ("info", source)}
    found = {
        "info": ("info", source),
        "denoise": ("denoise", source, *into),
        "lossless": ("compress", source, "--max-error", 0, *into),
        "compress": ("compress", source, "--psnr", PSNR, *into),
        "decompress": ("decompress", out, "--force"),
        "fit": ("fit", source, "-o", source.parent / "basis.npz", "--force"),
    }
    if kind != "folder":
        found["report"] = ("report", source, *into)
    if not is_large:  # on a large input an experiment is mostly scikit-image's time
        found["experiment"] = ("experiment", source, "-k", 5, "-o", source.parent / "experiment", "--force")
    return found


def functions(kind: str, source: Path) -> dict[str, Callable[[], object]]:
    if kind == "folder":
        return {}
    data = pca.read(source)
    files = {"read": lambda: pca.read(source), "write": lambda: pca.write(source.with_stem("copy"), data, force=True)}
    if kind == "table":
        frame = pd.read_csv(source)
        return {"table": lambda: pca.analyse_table(frame), **files}
    blob = pca.compress(data, psnr=PSNR)
    return {
        "info": lambda: pca.estimate_noise(data),
        "denoise": lambda: pca.denoise(data),
        "compress": lambda: pca.compress(data, psnr=PSNR),
        "lossless": lambda: pca.compress(data, max_error=0),
        "decompress": lambda: pca.decompress(blob),
        "fit": lambda: pca.fit(data),
        "report": lambda: pca.analyse(data),
        **files,
    }


def row(kind: str, is_large: bool) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        source = make(kind, is_large, Path(scratch))
        shape = [len(list(source.iterdir()))] if kind == "folder" else pca.read(source).shape
        # The tiny input comes first, and its repeats absorb any compiling.
        inside = {job: timed(call, 1 if is_large else 3)[1] for job, call in functions(kind, source).items()}
        costs = {job: cost(*line) for job, line in commands(kind, source, is_large).items()}
    whole = [f"{costs[job][0]:.1f}" if job in costs else "" for job in JOBS]
    cells = [f"{time} ({inside[job]:.2f})" if job in inside else time for job, time in zip(JOBS, whole, strict=True)]
    peak = max(megabytes for _, megabytes in costs.values())
    return [f"{kind}, {'×'.join(map(str, shape))}", *map(str.strip, cells), f"{peak:.0f}"]


def first_runs() -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        for job, line in commands("picture", make("picture", False, Path(scratch)), False).items():
            cache = {"NUMBA_CACHE_DIR": str(Path(scratch, f"cache-{job}"))}
            yield [job, *(f"{cost(*line, **cache)[0]:.1f}" for _ in range(2))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=KINDS, metavar="KIND", help=", ".join(KINDS))
    rows = (row(kind, is_large) for kind in parser.parse_args().kinds for is_large in (False, True))
    print_table(["Command (function), s", *JOBS, "Peak MB"], rows)
    print_table(["Job", "First run, s", "Second run, s"], first_runs())
