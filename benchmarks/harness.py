"""What the benchmarks share: sample pictures, timing and Markdown tables."""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

COMMAND = str(Path(sys.executable).with_name("pcadenoise"))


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
