"""Measures an FP16 epoch of `tensorjoule train`, then PyTorch's autocast step in a CUDA graph.

Needs a GPU, torch 2.11 and numpy.
"""

import argparse
import gzip
import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

import tensorjoule as tj

WIDTHS = (784, 2500, 2000, 1500, 1000, 500, 10)
BATCH = 256
TRIALS = 3
COSTS = ("seconds", "joules", "net_joules")
DEVICE = "cuda"


def read_idx(folder: Path, name: str) -> torch.Tensor:
    found = sorted(file for file in folder.rglob(f"{name}*") if file.is_file())
    if not found:
        raise ValueError(f"it holds no {name} file")
    with (gzip.open if found[0].suffix == ".gz" else open)(found[0], "rb") as file:
        content = file.read()
    shape = np.frombuffer(content, dtype=">u4", count=content[3], offset=4)
    values = np.frombuffer(content, dtype=np.uint8, offset=4 + shape.nbytes)
    return torch.from_numpy(values.reshape(shape).copy())


def he_network() -> torch.nn.Sequential:
    layers: list[torch.nn.Module] = []
    for inputs, outputs in itertools.pairwise(WIDTHS):
        linear = torch.nn.Linear(inputs, outputs, device=DEVICE)
        torch.nn.init.kaiming_uniform_(linear.weight, nonlinearity="relu")
        torch.nn.init.zeros_(linear.bias)
        layers += [linear, torch.nn.ReLU(inplace=True)]
    return torch.nn.Sequential(*layers[:-1])


class GraphedEpoch:
    """A first epoch, as tensorjoule meters one. PyTorch is spared the short last batch."""

    def __init__(self, images: torch.Tensor, labels: torch.Tensor) -> None:
        self._images = (images.to(DEVICE).flatten(1) / 255).half()
        self._labels = labels.to(DEVICE).long()
        self._steps = len(labels) // BATCH
        order = torch.randperm(len(labels), device=DEVICE)
        self._batches = order[: self._steps * BATCH].view(self._steps, BATCH)
        self._batch = self._batches[0].clone()
        self._model = he_network()
        self._first_weights = [weight.detach().clone() for weight in self._model.parameters()]
        self._optimiser = torch.optim.SGD(self._model.parameters(), 0.05, momentum=0.9, fused=True)
        self._scaler = torch.GradScaler()

        warm_up = torch.cuda.Stream()
        warm_up.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(warm_up):
            for _ in range(3):
                self._step()
        torch.cuda.current_stream().wait_stream(warm_up)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._step()

    def _step(self) -> None:
        self._optimiser.zero_grad()
        with torch.autocast(DEVICE, torch.float16, cache_enabled=False):
            logits = self._model(self._images[self._batch])
            loss = torch.nn.functional.cross_entropy(logits, self._labels[self._batch])
        self._scaler.scale(loss).backward()
        self._scaler.step(self._optimiser)
        self._scaler.update()

    @torch.no_grad()
    def __call__(self) -> None:
        for weight, first in zip(self._model.parameters(), self._first_weights, strict=True):
            weight.copy_(first)
            self._optimiser.state[weight]["momentum_buffer"].zero_()
        for batch in self._batches:
            self._batch.copy_(batch)
            self._graph.replay()

    @torch.no_grad()
    def accuracy(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        predicted = self._model(images.to(DEVICE).flatten(1) / 255).argmax(1)
        return float((predicted.cpu() == labels).float().mean())


def own_epoch(program: Path, data: Path, seconds: float) -> dict[str, Any]:
    options = ["--precision", "fp16", "--batch", str(BATCH), "--epochs", "1", "--no-int8", "--json"]
    protocol = ["--trials", str(TRIALS), "--seconds", str(seconds)]
    command = [str(program.absolute()), "train", "--data", str(data), *options, *protocol]
    [row] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)["rows"]
    return {**row, "label": "tensorjoule", "data": data.name}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="MNIST's folder")
    built = Path(__file__).resolve().parents[1] / "build" / "tensorjoule"
    parser.add_argument("--program", type=Path, default=built, help="default: build/tensorjoule")
    parser.add_argument("--seconds", type=float, default=1.1, help="of each of three trials")
    parser.add_argument("--save", metavar="FILE", help="the record")
    arguments = parser.parse_args()
    if not 0.5 <= arguments.seconds <= 600:
        parser.error("--seconds must be from 0.5 to 600")
    try:
        train, test = (
            [read_idx(arguments.data, f"{split}-{part}") for part in ("images", "labels")]
            for split in ("train", "t10k")
        )
    except (OSError, EOFError, ValueError, IndexError) as error:
        parser.error(f"cannot read {arguments.data}: {error}")

    try:
        # Ours goes first, since its meter distrusts a board on which PyTorch holds a context.
        ours = own_epoch(arguments.program, arguments.data, arguments.seconds)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"cannot measure: {error}", file=sys.stderr)
        return 3
    torch.manual_seed(1)
    epoch = GraphedEpoch(*train)
    stream = torch.cuda.current_stream()
    cost = tj.measure(
        epoch, label="PyTorch", trials=TRIALS, seconds=arguments.seconds, stream=stream
    )
    theirs = {**cost.row, "test_accuracy": epoch.accuracy(*test)}
    if arguments.save:
        tj.Comparison({**cost.record, "rows": [ours, theirs]}).save(arguments.save)

    print(f"Measured: an FP16 epoch at batch {BATCH} on the {torch.cuda.get_device_name()}")
    print(f"{'':24} {'ms':>8} {'gross J':>8} {'net J':>8} {'accuracy':>9}")
    for row in (ours, theirs):
        figures = f"{row['seconds'] * 1e3:8.1f} {row['joules']:8.2f} {row['net_joules']:8.2f}"
        print(f"{row['label']:24} {figures} {row['test_accuracy']:9.2%}")
    print(f"{'ratio':24}", *(f"{ours[key] / theirs[key]:8.3f}" for key in COSTS))
    return 0


if __name__ == "__main__":
    sys.exit(main())
