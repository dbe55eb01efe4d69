"""Fit the network that tells noise from detail, and write pcadenoise/noise/network.npz.

    python fitting/fit_noise.py DATA WORK [--again]

DATA is the data folder. WORK keeps the simulated examples and a checkpoint, so that a stopped run carries on.
"""

import argparse
import pickle
import re
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import torch
from noise_examples import draw_example
from pictures import Scenes, load_phones, load_photos
from torch import Tensor, nn
from torch.nn import functional

from pcadenoise.noise import network
from pcadenoise.noise.cells import BAND_SIZES, RINGS

WIDTH, HIDDEN, HEADS = 64, 128, 4
SHARD = 2500  # examples
CELLS_A_STEP = 3072
RATE = 3e-3
STEPS_IN_DEVIATION = 24  # of a layer's stored weights
CLEAN_WEIGHT = 1.5  # taking detail for noise is the worse mistake
Batch = dict[str, Tensor]


class Network(nn.Module):
    """The twin of `pcadenoise.noise.network.predict`."""

    def __init__(self, features: dict[int, int]) -> None:
        super().__init__()
        for channels, count in features.items():
            self.add_module(f"read{channels}", nn.Linear(count, WIDTH))
            self.add_module(f"write{channels}", nn.Linear(WIDTH, channels * (2 * len(BAND_SIZES) + 2 + RINGS.max())))
        self.attend = nn.ModuleList(nn.Linear(WIDTH, HEADS) for _ in range(network.ROUNDS + 1))
        self.share, self.widen, self.narrow = (
            nn.ModuleList(nn.Linear(*sizes) for _ in range(network.ROUNDS))
            for sizes in ((HEADS * WIDTH, WIDTH), (2 * WIDTH, HIDDEN), (HIDDEN, WIDTH))
        )
        self.flatness = nn.Linear(WIDTH, 2)
        self.kinds = nn.Linear(HEADS * WIDTH, 2 + len(network.SHIFTS))

    def forward(self, features: Tensor, channels: int) -> tuple[Tensor, Tensor, Tensor]:
        """The logs of the power by band and of the variance, the diagonal balance, and the scores of the kinds."""
        side, bands, features = features.shape[1], len(BAND_SIZES), features.flatten(1, 2)
        along = sum(torch.eye(side)[(torch.arange(side) + step).clamp(0, side - 1)] for step in (-1, 0, 1)) / 3
        around = torch.kron(along, along).expand(len(features), -1, -1)
        with torch.autocast("cpu", torch.bfloat16):
            state = self.get_submodule(f"read{channels}")(features.bfloat16())
            for index, attend in enumerate(self.attend):
                means = (attend(state).transpose(1, 2).softmax(-1) @ state).flatten(1)
                if index < network.ROUNDS:
                    state = state + self.share[index](means)[:, None]
                    state = state + self.narrow[index](self.widen[index](torch.cat([state, around @ state], -1)).relu())
            outputs = self.get_submodule(f"write{channels}")(state).unflatten(-1, (channels, -1))
            flatness, kinds = self.flatness(state), self.kinds(means)
        factors, shares, variances, balance = outputs.float().split([bands, bands, 1, RINGS.max() + 1], -1)
        measured = (3 * features[..., : channels * bands].float()).exp()
        weights = (network.MOST_FLATNESS * (flatness.float() / network.MOST_FLATNESS).tanh()).exp()
        near = (around @ (weights[..., :1] * measured) / (around @ weights[..., :1])).log()
        overall = (weights[..., 1:].transpose(1, 2) @ measured / weights[..., 1:].sum(1, keepdim=True)).log()
        power = (
            torch.lerp(*(each.unflatten(-1, (channels, -1)) for each in (overall, near)), shares.sigmoid()) + factors
        )
        total = (power.detach().clamp(-30, 30).exp() @ torch.tensor(BAND_SIZES / BAND_SIZES.sum()).float()).mean(-1)
        logs = torch.cat([power, variances + total.log()[..., None, None]], -1)
        return logs.unflatten(1, (side, side)), balance.tanh().unflatten(1, (side, side)), kinds.float()


def losses(model: Network, batch: Batch) -> Tensor:
    """The errors in power, in diagonal balance, and in the two labels."""
    truth = batch["log_power"].float()
    logs, balance, kinds = model(batch["features"], truth.shape[3])
    floor = batch["log_floor"].view(-1, 1, 1, 1, 1)
    miss = truth - floor - functional.softplus(logs - floor)
    # The gamma deviance, which is least at the mean power. Far out it is linear, so doubt picks the likelier answer.
    near = miss.clamp(max=0.8)
    deviance = near.exp() * (1 + miss - near) - miss - 1
    weights = torch.tensor([*BAND_SIZES**0.3, 8], dtype=torch.float32)
    power = (deviance @ (weights / weights.sum())).mean((1, 2, 3)) * torch.where(batch["is_clean"], CLEAN_WEIGHT, 1)
    balance = (balance - batch["balance"]).square().mean((1, 2, 3, 4)) * ~batch["is_clean"]
    labels = [
        functional.cross_entropy(scores, batch["labels"][:, index], reduction="none").mean()
        for index, scores in enumerate((kinds[:, :2], kinds[:, 2:]))
    ]
    return torch.stack([power.mean(), 0.5 * balance.mean(), 0.15 * labels[0], 0.05 * labels[1]])


def simulate_shard(data: Path, held_out: bool, index: int, path: Path) -> None:
    if not path.exists():
        scenes, phones = Scenes(load_photos(data, held_out)), load_phones(data, held_out)
        random = np.random.default_rng([index, held_out])
        path.write_bytes(pickle.dumps([draw_example(scenes, phones, random) for _ in range(SHARD)]))


def examples(data: Path, work: Path, shards: range, held_out: bool = False) -> list[Batch]:
    """All the examples of each size and number of channels."""
    paths = [work / f"{'held-out' if held_out else 'examples'}-{index}.pickle" for index in shards]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(simulate_shard, data, held_out), shards, paths))
    groups = defaultdict(list)
    for path in paths:
        for example in pickle.loads(path.read_bytes()):
            groups[example["log_power"].shape].append(example)
    return [
        {name: torch.from_numpy(np.stack([each[name] for each in group])) for name in group[0]}
        for _, group in sorted(groups.items())
    ]


def draw_batches(groups: list[Batch], random: np.random.Generator) -> list[tuple[Batch, float]]:
    """A grey and a colour batch, each with its weight: small pictures are many, and matter less."""
    batches = []
    for channels in (1, 3):
        alike = [group for group in groups if group["log_power"].shape[3] == channels]
        sizes = np.array([len(group["labels"]) * group["features"].shape[1] for group in alike])
        group = alike[random.choice(len(alike), p=sizes / sizes.sum())]
        side = group["features"].shape[1]
        chosen = torch.from_numpy(random.integers(len(group["labels"]), size=min(64, CELLS_A_STEP // 2 // side**2)))
        batches.append(({name: values[chosen] for name, values in group.items()}, min(1, side / 8)))
    return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--shards", type=int, default=24, help=f"of {SHARD} examples each")
    parser.add_argument("--steps", type=int, default=30_000)
    parser.add_argument("--again", action="store_true", help="start from the package's network, on new examples")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    shards = range(arguments.shards * arguments.again, arguments.shards * (arguments.again + 1))
    groups = examples(arguments.data, arguments.work, shards)
    held_out = examples(arguments.data, arguments.work, range(1), held_out=True)

    torch.manual_seed(0)
    model = Network({group["log_power"].shape[3]: group["features"].shape[-1] for group in groups})
    if arguments.again:
        model.load_state_dict({name: torch.from_numpy(values) for name, values in np.load(network.WEIGHTS).items()})
    inner = [
        values for name, values in model.named_parameters() if re.match(r"(read|share|widen|narrow).*weight", name)
    ]
    others = [values for values in model.parameters() if all(values is not each for each in inner)]
    optimisers = [
        torch.optim.Muon(inner, RATE, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, RATE, betas=(0.9, 0.98), weight_decay=0.03, fused=True),
    ]
    checkpoint, first = arguments.work / f"checkpoint-{shards.stop}-{arguments.steps}.pt", 0
    if checkpoint.exists():
        first, *states = torch.load(checkpoint)
        for part, state in zip([model, *optimisers], states, strict=True):
            part.load_state_dict(state)
    rate = RATE / 2 if arguments.again else RATE
    for step in range(first + 1, arguments.steps + 1):
        model.zero_grad()
        batches = draw_batches(groups, np.random.default_rng(step))
        sum(weight * losses(model, batch).sum() for batch, weight in batches).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min(step / 200, 1 - (step - 1) / arguments.steps)
            optimiser.step()
        if step % 2000 == 0 or step == arguments.steps:
            torch.save([step, *(part.state_dict() for part in [model, *optimisers])], checkpoint)
            with torch.no_grad():
                errors = sum(losses(model, group) * len(group["labels"]) for group in held_out) / SHARD
            print(f"step {step}: held-out losses {errors.numpy().round(4)}", flush=True)
    np.savez_compressed(network.WEIGHTS, **{name: rounded(each.numpy()) for name, each in model.state_dict().items()})


def rounded(values: np.ndarray) -> np.ndarray:
    """To few enough values that the file is half the size."""
    step = 2 ** np.round(np.log2(values.std() / STEPS_IN_DEVIATION))
    return (np.rint(values / step) * step + 0).astype(np.float16)


if __name__ == "__main__":
    main()
