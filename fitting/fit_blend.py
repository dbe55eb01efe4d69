"""Fit the blend that ends a preset for pictures, and write it into the package.

    python fitting/fit_blend.py FOLDER white fast

A preset runs the blends of the quicker ones, so fit them in the order fast, default, best.
"""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from blend_examples import SIDE, Example, Examples, RealExamples, WhiteExamples
from blend_network import BlendNetwork, Muon

from pcadenoise.denoising.blending import INPUTS, fill_inputs
from pcadenoise.denoising.network import ROLES, WEIGHTS
from pcadenoise.denoising.passes import Passes
from pcadenoise.denoising.picture_presets import picture_passes

# The channels of the hidden layers, and which of them work at a quarter of the picture's size.
TINY = [16, 16, 32, 32, 16, 16], (2, 5)
SMALL = [32, 32, 48, 48, 32, 32], (2, 5)
LARGE = [48, 48, 64, 64, 64, 48, 48], (2, 6)
BATCH, CROP = 6, 40  # in positions of 2×2 samples
LEAST_ERROR = 0.08  # of the noise's variance, added to a picture's error so that flat ones do not outweigh all others
HELD_OUT = 200  # pictures


class Plane(NamedTuple):
    values: torch.Tensor  # (rows, columns, INPUTS + 4 + 1): the inputs, the change that is wanted, the noise's level
    error: float  # the pilot's mean squared error
    share: float  # in the error of its picture
    kind: str
    role: str


def simulate(examples: Examples, preset: str, seeds: range) -> list[Plane]:
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        pictures = pool.map(lambda seed: list(planes_of(examples(np.random.default_rng(seed)), preset)), seeds)
        return list(itertools.chain.from_iterable(pictures))


def planes_of(example: Example, preset: str) -> Iterator[Plane]:
    noisy, clean, sigmas, kind = example
    passes = picture_passes(preset, len(noisy), noisy.correlation is None).passes
    _, noisy, others = Passes(*passes[:-1]).run(noisy)
    levels, wanted = noisy.levels(), clean - noisy.pilot
    errors = np.square(wanted).mean(axis=(1, 2))
    worth = (errors + LEAST_ERROR) * sigmas**2
    shares = len(noisy) ** 0.5 * worth / worth.sum()  # a colour picture is more to learn from
    bordered = np.empty((SIDE // 2 + 2, SIDE // 2 + 2, INPUTS), np.float32)
    for plane in range(len(noisy)):
        fill_inputs(noisy, others, levels, plane, bordered)
        inputs = bordered[1:-1, 1:-1]
        change = wanted[plane].reshape(SIDE // 2, 2, -1, 2).swapaxes(1, 2).reshape(*inputs.shape[:2], 4)
        values = torch.from_numpy(np.dstack([inputs, change, levels[plane, ::2, ::2]])).bfloat16()
        yield Plane(values, float(errors[plane]), float(shares[plane]), kind, ROLES[plane > 0])


def errors_left(network: BlendNetwork, values: torch.Tensor) -> torch.Tensor:
    inputs, wanted, levels = values.split([INPUTS, 4, 1], dim=-1)
    with torch.autocast("cpu", torch.bfloat16):
        changes = network(inputs.contiguous())
    return (changes * levels - wanted).square().mean((1, 2, 3))


@torch.no_grad()
def report(network: BlendNetwork, planes: list[Plane]) -> str:
    """The gain in dB over the pilot for each kind of picture."""
    by_kind = defaultdict(list)
    for plane in planes:
        by_kind[plane.kind].append((plane.error / errors_left(network, plane.values[None]).item(), plane.share))
    columns = {kind: np.transpose(rows) for kind, rows in sorted(by_kind.items())}
    return ", ".join(f"{kind} {np.average(10 * np.log10(a), weights=b):+.3f}" for kind, (a, b) in columns.items())


def fit(network: BlendNetwork, planes: list[Plane], steps: int, rate: float) -> None:
    optimiser, random, shares = Muon(network), np.random.default_rng(0), np.array([plane.share for plane in planes])
    for step, chosen in enumerate(random.choice(len(planes), (steps, BATCH), p=shares / shares.sum())):
        batch = [planes[index] for index in chosen]
        corners = zip(batch, *random.integers(SIDE // 2 - CROP + 1, size=(2, BATCH)), strict=True)
        crops = torch.stack([plane.values[top : top + CROP, left : left + CROP] for plane, top, left in corners])
        network.zero_grad()
        (errors_left(network, crops) / torch.tensor([plane.error + LEAST_ERROR for plane in batch])).mean().backward()
        optimiser.step(rate * min((step + 1) / 50, 1, (1 - step / steps) / 0.8))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds photos/ and phones/")
    parser.add_argument("noise", choices=["white", "real"])
    parser.add_argument("preset", choices=["fast", "default", "best"])
    parser.add_argument("--pictures", type=int, default=4000, help="to simulate; each takes about 1 MB")
    parser.add_argument("--steps", type=int, default=20_000, help="for the first plane; the rest get half")
    parser.add_argument("--rate", type=float, default=0.003)
    parser.add_argument("--start", help="the name of a blend to start from")
    options = parser.parse_args()
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    kind = {"white": WhiteExamples, "real": RealExamples}[options.noise]
    held_out = simulate(kind(options.folder, held_out=True), options.preset, range(HELD_OUT))
    planes = simulate(kind(options.folder), options.preset, range(HELD_OUT, HELD_OUT + options.pictures))
    arrays = {}
    for role, shape in zip(ROLES, (SMALL if options.preset == "fast" else LARGE, TINY), strict=True):
        network = BlendNetwork.load(WEIGHTS / f"{options.start}.npz", role) if options.start else BlendNetwork(*shape)
        steps = options.steps if role == ROLES[0] else options.steps // 2
        fit(network, [plane for plane in planes if plane.role == role], steps, options.rate)
        print(f"{role}, held out:", report(network, [plane for plane in held_out if plane.role == role]), flush=True)
        arrays |= network.arrays(role)
    np.savez_compressed(WEIGHTS / f"{options.noise}_{options.preset}.npz", **arrays)


if __name__ == "__main__":
    main()
