"""Measures the energy study's INT8 network in PyTorch and Triton, the peer of `tensorjoule mlp`.

Needs a Hopper GPU, torch 2.11, triton 3.6 and numpy.
"""

import argparse
import gzip
import itertools
import sys
from pathlib import Path

import numpy as np
import torch
import triton
from torch.nn.functional import pad
from track import seconds_of
from triton_layer import Layer, Tile, apply_layer, candidate_tiles

import tensorjoule as tj

WIDTHS = (784, 2500, 2000, 1500, 1000, 500, 10)
EXAMPLES = 60000
BATCHES_PER_GRAPH = 256
DEVICE = "cuda"


def split_mix(seed: int, count: int, choices: int) -> np.ndarray:
    """Whole numbers below `choices`, drawn as src/core/random.hpp draws them."""
    z = np.arange(1, count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(seed % 2**64)
    z = (z ^ (z >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> 27)) * np.uint64(0x94D049BB133111EB)
    return ((((z ^ (z >> 31)) >> 32) * choices) >> 32).astype(np.int32)


def study_network(seed: int) -> list[Layer]:
    """The very weights that `tensorjoule mlp --seed` gives."""
    shapes = list(itertools.pairwise(WIDTHS))
    sizes = [size for inputs, outputs in shapes for size in (outputs * inputs, outputs)]
    drawn = iter(torch.from_numpy(split_mix(seed, sum(sizes), 256) - 128).to(DEVICE).split(sizes))
    layers = []
    for inputs, outputs in shapes:
        weights = pad(next(drawn).view(outputs, inputs), (0, -inputs % 16, 0, -outputs % 16))
        layers.append(Layer(weights.to(torch.int8), pad(next(drawn), (0, -outputs % 16))))
    return layers


def synthetic_pixels(seed: int) -> np.ndarray:
    """The very images that `tensorjoule mlp` falls back on."""
    levels = split_mix(~seed, EXAMPLES * WIDTHS[0], 255 * 100 // 19) + 1
    return np.where(levels <= 255, levels, 0)


def mnist_pixels(path: Path) -> np.ndarray:
    if path.is_dir():
        found = sorted(file for file in path.rglob("train-images*") if file.is_file())
        if not found:
            raise ValueError("it holds no train-images file")
        path = found[0]
    header = np.array([0x803, EXAMPLES, 28, 28], dtype=">u4").tobytes()
    size = len(header) + EXAMPLES * WIDTHS[0]
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        content = file.read(size + 1)
    if len(content) != size or not content.startswith(header):
        raise ValueError("it is not MNIST's 60,000 training images in IDX")
    return np.frombuffer(content, dtype=np.uint8, offset=len(header))


def exact_outputs(layers: list[Layer], inputs: torch.Tensor) -> torch.Tensor:
    """FP64 holds every sum exactly."""
    pieces = []
    for x in inputs.split(8192):
        for layer in layers:
            x = (x.double() @ layer.weights.double().T + layer.bias).clamp(0, 127)
        pieces.append(x.to(torch.int8))
    return torch.cat(pieces)


def int8_matrix(rows: int, columns: int) -> torch.Tensor:
    return torch.full((rows, columns), -1, dtype=torch.int8, device=DEVICE)


class BatchGraph:
    """A CUDA graph that takes `inputs` to `outputs`, one batch after another."""

    def __init__(self, layers: list[Layer], tile: Tile, batch: int, inputs: torch.Tensor) -> None:
        self.inputs = inputs
        self.outputs = int8_matrix(len(inputs), len(layers[-1].bias))
        self._hidden = [int8_matrix(batch, len(layer.bias)) for layer in layers[:-1]]

        def run_batch(first: int) -> None:
            x = self.inputs[first : first + batch]
            results = [*self._hidden, self.outputs[first:]]
            for layer, y in zip(layers, results, strict=True):
                apply_layer(layer, tile, x, y[: len(x)])
                x = y[: len(x)]

        run_batch(0)  # compiles, which cannot be captured
        self.outputs.fill_(-1)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            for first in range(0, len(inputs), batch):
                run_batch(first)


class Pass:
    """A long pass replays one graph on staged inputs, as the `graph` baseline does."""

    def __init__(self, layers: list[Layer], tile: Tile, batch: int, inputs: torch.Tensor) -> None:
        rows = BATCHES_PER_GRAPH * batch
        staged = len(inputs) // rows * rows if len(inputs) >= 2 * rows else 0
        self._inputs = inputs[:staged].view(staged // rows, rows, inputs.shape[1])
        width = len(layers[-1].bias)
        self._outputs = int8_matrix(staged, width).view(staged // rows, rows, width)
        self._staged = BatchGraph(layers, tile, batch, inputs[:rows].clone()) if staged else None
        rest = inputs[staged:]
        self._rest = BatchGraph(layers, tile, batch, rest) if len(rest) else None

    def __call__(self) -> None:
        if self._staged:
            for inputs, outputs in zip(self._inputs, self._outputs, strict=True):
                self._staged.inputs.copy_(inputs)
                self._staged.graph.replay()
                outputs.copy_(self._staged.outputs)
        if self._rest:
            self._rest.graph.replay()

    def outputs(self) -> torch.Tensor:
        rest = [self._rest.outputs] if self._rest else []
        return torch.cat([self._outputs.flatten(0, 1), *rest])


def fastest_tile(layers: list[Layer], batch: int, inputs: torch.Tensor) -> Tile:
    def seconds(tile: Tile) -> float:
        sample = BatchGraph(layers, tile, batch, inputs[: 32 * batch])
        seconds_of(sample.graph.replay, 50)
        return seconds_of(sample.graph.replay, 100)

    return min(candidate_tiles(batch), key=seconds)


def batch_sizes(text: str) -> list[int]:
    sizes = [EXAMPLES if word == "all" else min(int(word), EXAMPLES) for word in text.split(",")]
    if min(sizes) < 1:
        raise ValueError(text)
    return sizes


def parse_arguments() -> tuple[argparse.Namespace, np.ndarray]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="MNIST's folder (default: synthetic images)")
    parser.add_argument("--batch", type=batch_sizes, default="all,64,16", help="%(default)s")
    parser.add_argument("--seconds", type=float, default=1.1, help="of each of two trials")
    parser.add_argument("--save", metavar="FILE", help="the record")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    if not 0.5 <= arguments.seconds <= 600:
        parser.error("--seconds must be from 0.5 to 600")
    if arguments.data is None:
        return arguments, synthetic_pixels(arguments.seed)
    try:
        return arguments, mnist_pixels(arguments.data)
    except (OSError, EOFError, ValueError) as error:
        parser.error(f"cannot read {arguments.data}: {error}")


def main() -> int:
    arguments, pixels = parse_arguments()
    if not torch.cuda.is_available() or torch.cuda.get_device_capability() < (9, 0):
        print("TMA needs a Hopper GPU or a later one", file=sys.stderr)
        return 3

    layers = study_network(arguments.seed)
    centred = (pixels.astype(np.int16) - 128).astype(np.int8)
    inputs = torch.from_numpy(centred).view(EXAMPLES, -1).to(DEVICE)
    expected = exact_outputs(layers, inputs)

    data = "MNIST" if arguments.data else "synthetic images"
    versions = f"PyTorch {torch.__version__}, Triton {triton.__version__}"
    print(f"Measured: a pass over {data} on the {torch.cuda.get_device_name()}, {versions}")
    print(f"{'batch':>6} {'ms':>10} {'gross J':>9} {'net J':>9}  tile")
    rows, stream = [], torch.cuda.current_stream()
    for batch in arguments.batch:
        tile = fastest_tile(layers, batch, inputs)
        one_pass = Pass(layers, tile, batch, inputs)
        one_pass()
        if wrong := int((one_pass.outputs() != expected).sum()):
            print(f"batch {batch}, {tile}: {wrong} outputs are wrong", file=sys.stderr)
            return 1
        label, seconds = f"Triton, batch {batch}", arguments.seconds
        cost = tj.measure(one_pass, label=label, trials=2, seconds=seconds, stream=stream)
        kernel = f"{tile.m}x{tile.n}x{tile.k}, {tile.stages} stages"
        rows.append({**cost.row, "batch": batch, "data": data, "kernel": kernel, "verified": True})
        if arguments.save:
            tj.Comparison({**cost.record, "rows": rows}).save(arguments.save)
        figures = f"{cost.seconds * 1e3:10.3f} {cost.joules:9.3f} {cost.net_joules:9.3f}"
        print(f"{batch:6} {figures}  {kernel}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
