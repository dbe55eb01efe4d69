"""Fit the blend that ends a preset for pictures, and write it into the package.

    python fitting/fit_blend.py FOLDER white fast

A preset runs the blends of the quicker ones, so fit them in the order fast, default, best.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import blend_examples
import numpy as np
import torch
from blend_examples import SIDE, Example
from blend_network import BlendNetwork, Muon

from pcadenoise.denoising.blending import INPUTS, fill_inputs, noise_levels
from pcadenoise.denoising.network import WEIGHTS
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.picture_presets import picture_passes

# The channels of the hidden layers, and which of them work at a quarter of the picture's size.
SMALL = [32, 32, 48, 48, 32, 32], (2, 5)
LARGE = [48, 48, 64, 64, 64, 48, 48], (2, 6)
BATCH, CROP = 6, 40  # in positions of 2×2 samples
LEAST_ERROR = 0.08  # of the noise's variance, added to a picture's error so that flat ones do not outweigh all others
HELD_OUT_PLANES = 300


@dataclass
class Gathered:
    """For each plane: the network's inputs, then the change that is wanted, then the level of the noise."""

    values: torch.Tensor  # (planes, rows, columns, INPUTS + 4 + 1)
    errors: torch.Tensor  # (planes,) the pilot's mean squared error
    shares: np.ndarray  # (planes,) in the error of its picture
    kinds: np.ndarray  # (planes,)


def gather(examples: Iterator[Example], preset: str, count: int) -> Gathered:
    values = torch.empty(count + 2, SIDE // 2, SIDE // 2, INPUTS + 5, dtype=torch.bfloat16)
    bordered = np.empty((SIDE // 2 + 2, SIDE // 2 + 2, INPUTS), np.float32)
    errors, shares, kinds = [], [], []
    while len(errors) < count:
        noisy, clean, sigmas, kind = next(examples)
        passes = picture_passes(preset, len(noisy), noisy.correlation is None).passes
        _, noisy, others = Passes(*passes[:-1]).run(noisy)
        levels, wanted = noise_levels(noisy), clean - noisy.pilot
        squares = np.square(wanted).mean(axis=(1, 2))
        for plane in range(len(noisy)):
            fill_inputs(noisy, others, levels, plane, bordered)
            inputs = bordered[1:-1, 1:-1]
            change = wanted[plane].reshape(SIDE // 2, 2, -1, 2).swapaxes(1, 2).reshape(*inputs.shape[:2], 4)
            values[len(errors) + plane] = torch.from_numpy(np.dstack([inputs, change, levels[plane, ::2, ::2]]))
        worth = (squares + LEAST_ERROR) * sigmas**2
        errors += squares.tolist()
        shares += (len(noisy) ** 0.5 * worth / worth.sum()).tolist()  # a colour picture is more to learn from
        kinds += [kind] * len(noisy)
    return Gathered(values[: len(errors)], torch.tensor(errors), np.array(shares), np.array(kinds))


def errors_left(network: BlendNetwork, values: torch.Tensor) -> torch.Tensor:
    inputs, wanted, levels = values.split([INPUTS, 4, 1], dim=-1)
    with torch.autocast("cpu", torch.bfloat16):
        changes = network(inputs.contiguous())
    return (changes * levels - wanted).square().mean((1, 2, 3))


@torch.no_grad()
def report(network: BlendNetwork, planes: Gathered) -> None:
    left = torch.cat([errors_left(network, batch) for batch in planes.values.split(4)])
    gains = 10 * torch.log10(planes.errors / left).numpy()
    for kind in np.unique(planes.kinds):
        gain = np.average(gains, weights=planes.shares * (planes.kinds == kind))
        print(f"{kind}: {gain:+.2f} dB over the pilot, on pictures that were held out")


def fit(network: BlendNetwork, planes: Gathered, steps: int, rate: float, random: np.random.Generator) -> None:
    optimiser = Muon(network)
    chosen = random.choice(len(planes.shares), (steps, BATCH), p=planes.shares / planes.shares.sum())
    for step, batch in enumerate(chosen):
        corners = zip(batch, *random.integers(SIDE // 2 - CROP + 1, size=(2, BATCH)), strict=True)
        crops = torch.stack(
            [planes.values[plane, top : top + CROP, left : left + CROP] for plane, top, left in corners]
        )
        network.zero_grad()
        (errors_left(network, crops) / (planes.errors[batch] + LEAST_ERROR)).mean().backward()
        optimiser.step(rate * min((step + 1) / 50, 1, (1 - step / steps) / 0.8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds photos/ and phones/")
    parser.add_argument("noise", choices=["white", "real"])
    parser.add_argument("preset", choices=["fast", "default", "best"])
    parser.add_argument("--planes", type=int, default=5000, help="to simulate; each takes 0.5 MB")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--rate", type=float, default=0.006)
    parser.add_argument("--start", help="the name of a blend to start from")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    random, started = np.random.default_rng(0), time.process_time()
    examples = getattr(blend_examples, f"{options.noise}_examples")
    held_out = gather(examples(options.folder, random, True), options.preset, HELD_OUT_PLANES)
    planes = gather(examples(options.folder, random), options.preset, options.planes)
    print(f"Simulated in {time.process_time() - started:.0f} s", flush=True)
    shape = SMALL if options.preset == "fast" else LARGE
    network = BlendNetwork.load(WEIGHTS / f"{options.start}.npz") if options.start else BlendNetwork(*shape)
    fit(network, planes, options.steps, options.rate, random)
    path = WEIGHTS / f"{options.noise}_{options.preset}.npz"
    network.save(path)
    report(BlendNetwork.load(path), held_out)
    print(f"{path.stat().st_size / 1000:.0f} kB, after {time.process_time() - started:.0f} s")


if __name__ == "__main__":
    main()
