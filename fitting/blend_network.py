"""The blend's network in PyTorch, its optimiser, and the file that `pcadenoise.denoising.network` reads."""

import itertools
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pcadenoise.denoising.blending import COUNT, GAIN, INPUTS

STEPS_IN_DEVIATION = 10  # of a layer's stored kernels; finer ones gain under 0.002 dB


class BlendNetwork(nn.Module):
    """`widths` are the channels after each hidden layer. Layers `turns[0]` to `turns[1]` work at half the size.

    The first layer has no bias and takes absolute values, so that a picture's negative gets the same weights.
    """

    def __init__(self, widths: list[int], turns: tuple[int, int]) -> None:
        super().__init__()
        pairs = itertools.pairwise([INPUTS, *widths, 4 * COUNT])
        self.layers = nn.ModuleList(nn.Conv2d(a, b, 3, padding=1, bias=i > 0) for i, (a, b) in enumerate(pairs))
        self.turns = turns
        with torch.no_grad():
            for index, layer in enumerate(self.layers):
                nn.init.kaiming_normal_(layer.weight).mul_(0.5)
                if index:  # near the identity, a deep network learns as quickly as a shallow one
                    layer.weight[..., 1, 1].diagonal().add_(0.7)
                    layer.bias.zero_()
            self.layers[-1].weight.zero_()
        self.to(memory_format=torch.channels_last)

    def forward(self, inputs: Tensor) -> Tensor:
        """(batch, rows, columns, INPUTS) → the change to each of a position's four samples."""
        down, up = self.turns
        picture = self.layers[0](inputs.permute(0, 3, 1, 2)).abs()
        for index, layer in enumerate(self.layers[1:-1], 1):
            if index == down:
                full, picture = picture, functional.avg_pool2d(picture, 2)
            picture = layer(picture).relu_()
            if index + 1 == up:
                picture = full + functional.interpolate(picture, scale_factor=2)
        weights = self.layers[-1](picture).permute(0, 2, 3, 1).clamp(-1 / GAIN, 1 / GAIN)
        sums = torch.eye(4).repeat_interleave(COUNT, 0) * GAIN
        return ((weights * inputs[..., : 4 * COUNT]) @ sums).float()

    def arrays(self, role: str) -> dict[str, np.ndarray]:
        """Its part of the blend's file."""
        arrays, steps = {}, []
        for index, layer in enumerate(self.layers):
            kernels = layer.weight.detach().contiguous().numpy()
            step = max(kernels.std() / STEPS_IN_DEVIATION, np.abs(kernels).max() / 127)
            arrays[f"kernels{index}"] = np.rint(kernels / step).astype(np.int8)
            arrays[f"bias{index}"] = (layer.bias.detach().numpy() if index else np.zeros(len(kernels))).astype("f2")
            steps.append(step)
        steps[self.turns[0]] /= 4  # the package halves by sums, not means
        arrays |= {"steps": np.float32(steps), "slopes": [-1] + [0] * (len(steps) - 2) + [1], "turns": self.turns}
        return {f"{role}_{name}": values for name, values in arrays.items()}

    @classmethod
    def load(cls, path: Path, role: str) -> "BlendNetwork":
        with np.load(path) as file:
            steps, turns = file[f"{role}_steps"], tuple(file[f"{role}_turns"].tolist())
            steps[turns[0]] *= 4
            network = cls([len(file[f"{role}_bias{index}"]) for index in range(len(steps) - 1)], turns)
            for index, layer in enumerate(network.layers):
                layer.weight.data.copy_(torch.from_numpy(file[f"{role}_kernels{index}"] * steps[index]))
                if index:
                    layer.bias.data.copy_(torch.from_numpy(file[f"{role}_bias{index}"]))
        return network


class Muon:
    """Steps along the orthogonalised momentum of each layer's kernels (Jordan and others 2024); Adam for the biases."""

    MOMENTUM, DECAY, BIAS_RATE = 0.93, 0.02, 0.3

    def __init__(self, network: BlendNetwork) -> None:
        self._kernels = [layer.weight for layer in network.layers]
        self._momenta = [torch.zeros_like(kernels) for kernels in self._kernels]
        self._adam = torch.optim.Adam([layer.bias for layer in network.layers[1:]], fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = self.BIAS_RATE * rate
        self._adam.step()
        for kernels, momentum in zip(self._kernels, self._momenta, strict=True):
            momentum.lerp_(kernels.grad, 1 - self.MOMENTUM)
            ahead = kernels.grad.lerp(momentum, self.MOMENTUM).permute(0, 2, 3, 1)
            size = rate * (0.3 if kernels is self._kernels[-1] else 1)
            kernels.mul_(1 - rate * self.DECAY).permute(0, 2, 3, 1).sub_(_orthogonal(ahead), alpha=size)


def _orthogonal(update: Tensor) -> Tensor:
    """Newton-Schulz steps, which bring every singular value near 1."""
    rows = update.flatten(1).bfloat16()
    rows = rows / (rows.norm() + 1e-12)
    for _ in range(4):
        gram = rows @ rows.T
        rows = torch.addmm(rows, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), rows, beta=3.4445)
    return rows.view(update.shape)
