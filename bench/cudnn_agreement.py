"""Checks that `tensorjoule conv`'s cuDNN baseline is no slower than PyTorch's own use of cuDNN.

    tensorjoule conv --suite --format fp16 --json > suite.json
    python bench/cudnn_agreement.py suite.json

It measures that record's layers in PyTorch, with cudnn.benchmark on. The two cannot take turns
within one process, so run it straight after the command, on the same card.
"""

import argparse
import functools
import json
import re
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F  # noqa: N812

import tensorjoule as tj

MOST_RATIO = 1.03
CALLS = 16
LAYER = re.compile(r"(\d+)x(\d+)x\2x(\d+), (\d+) filters (\d+)x\5(?:, stride (\d+))?")


def pytorch_calls(shape: str) -> Callable[[], object]:
    """In a CUDA graph, so that the host's time is left out."""
    if not (layer := LAYER.fullmatch(shape)):
        raise SystemExit(f"{shape} is not a layer like those of the suite")
    batch, side, channels, filters, window, stride = map(int, layer.groups(default="1"))
    x, weight = (
        torch.randn(count, size, size, channels, device="cuda").half().permute(0, 3, 1, 2)
        for count, size in ((batch, side), (filters, window))
    )
    call = functools.partial(F.conv2d, x, weight, None, stride, window // 2)
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            call()
    return lambda keeps_alive=call: graph.replay()  # type: ignore[misc]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("record", type=Path)
    parser.add_argument("--trials", type=int, default=6)
    parser.add_argument("--save", metavar="FILE", help="the record of PyTorch's calls")
    options = parser.parse_args()
    rows = json.loads(options.record.read_bytes())["rows"]
    ours = {row["shape"]: row for row in rows if (row["impl"], row["format"]) == ("cudnn", "fp16")}
    torch.backends.cudnn.benchmark = True
    works = {shape: pytorch_calls(shape) for shape in ours}
    result = tj.compare(
        works, protocol="quick", trials=options.trials, seconds=1.1, per={"calls": CALLS}
    )
    if options.save:
        result.save(options.save)
    worst = 0.0
    for shape, row in ours.items():
        time = row["seconds"] * CALLS / result[shape].seconds
        energy = row["net_joules"] * CALLS / result[shape].net_joules
        print(f"{shape}: {time:.3f}x the time, {energy:.3f}x the net energy")
        worst = max(worst, time, energy)
    if worst > MOST_RATIO:
        raise SystemExit(f"our baseline costs up to {worst:.3f}x PyTorch's, and so flatters us")


if __name__ == "__main__":
    main()
