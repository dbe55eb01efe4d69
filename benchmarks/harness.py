"""What the benchmarks share: sample pictures, timing and Markdown tables."""

import importlib.util
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

COMMAND = str(Path(sys.executable).with_name("pcadenoise"))
# A child's peak memory starts at its parent's, so each command gets a small parent of its own.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def pictures(folder: Path | None, samples: Sequence[str]) -> dict[str, np.ndarray]:
    """The PNG files in `folder` or, without one, the named samples of scikit-image."""
    if folder:
        return {path.stem: np.array(Image.open(path)) for path in sorted(folder.glob("*.png"))}
    import skimage.data

    return {name: getattr(skimage.data, name)() for name in samples}


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def timed(job: Callable[[], object], repeats: int = 1) -> tuple[object, float]:
    """What `job` returns, and the median of its times in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        outcome = job()
        times.append(time.perf_counter() - start)
    return outcome, statistics.median(times)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("\n| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def cost(*arguments: object, command: str = COMMAND, **environment: str) -> tuple[float, float]:
    """The seconds and peak megabytes of one pcadenoise command (POSIX only)."""
    measured = [sys.executable, "-c", MEASURE, command, *map(str, arguments)]
    printed = subprocess.run(measured, check=True, stdout=subprocess.PIPE, env=os.environ | environment).stdout
    seconds, peak = map(float, printed.split())
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)
