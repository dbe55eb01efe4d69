"""Show what each pass of a preset for pictures costs and contributes, on pictures that were held out.

    python fitting/contributions.py FOLDER white default

A pass is left out by putting its pilot in its place. The blends are not fitted again for that, so the loss is the most
that the pass can be worth.
"""

import argparse
import itertools
import time
from pathlib import Path

import numpy as np
from blend_examples import SIDE, Example, RealExamples, WhiteExamples

from pcadenoise.denoising import Coarse, FittedBlend, Passes, picture_passes
from pcadenoise.denoising.combinations import unchanged

EXAMPLES = 40


def run(
    examples: list[Example], preset: str, end: int | None = None, without: int | None = None
) -> tuple[float, float]:
    """The mean gain in dB over the noisy pictures, and the processor's seconds a megapixel."""
    gains, started = [], time.process_time()
    for noisy, clean, sigmas, _ in examples:
        passes = list(picture_passes(preset, len(noisy), noisy.correlation is None).passes[:end])
        if without is not None:
            passes[without] = unchanged
        errors = (
            np.square(each - clean).mean(axis=(1, 2)) @ sigmas**2 for each in (noisy.samples, Passes(*passes)(noisy))
        )
        gains.append(10 * np.log10(np.divide(*errors)))
    return float(np.mean(gains)), (time.process_time() - started) / len(examples) / SIDE**2 * 1e6


def name(step: object) -> str:
    if isinstance(step, Passes):
        return ", ".join(map(name, step.passes))
    if isinstance(step, Coarse):
        return f"Coarse({name(step.estimator)})"
    if inner := getattr(step, "estimator", getattr(step, "first", None)):
        return name(inner)
    return type(step).__name__


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds photos/ and phones/")
    parser.add_argument("noise", choices=["white", "real"])
    parser.add_argument("preset", choices=["fast", "default", "best"])
    options = parser.parse_args()
    draw = {"white": WhiteExamples, "real": RealExamples}[options.noise](options.folder, held_out=True)
    drawn = map(draw, itertools.repeat(np.random.default_rng(1)))
    examples = list(itertools.islice((each for each in drawn if each.kind != "clean"), EXAMPLES))
    whole, spent = run(examples, options.preset)[0], 0.0
    print("| Pass | Seconds a megapixel | Gain of its estimate (dB) | Lost without it (dB) |\n|---|---|---|---|")
    for index, step in enumerate(picture_passes(options.preset).passes):
        gain, seconds = run(examples, options.preset, end=index + 1)
        lost = "" if isinstance(step, FittedBlend) else f"{whole - run(examples, options.preset, without=index)[0]:.2f}"
        print(f"| {name(step)} | {seconds - spent:.2f} | {gain:.2f} | {lost} |", flush=True)
        spent = seconds


if __name__ == "__main__":
    main()
