"""Finds the command line's CPU time and peak memory, at a usual input and at ten times it.

    PYTHONPATH=build/python python bench/scaling.py build/tensorjoule [--save FILE]

It needs GNU time, and no GPU.
"""

import argparse
import gzip
import json
import os
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from findings import Findings

RECORD = Path(__file__).resolve().parent.parent / "results" / "h100.json"
REPEATS = 3
PIXELS = 784
NO_GPU = 3  # the exit status of `mlp` once it has read and checked its files


def record(scale: int) -> str:
    document = json.loads(RECORD.read_bytes())
    row = next(row for row in document["rows"] if row.get("shape") and row["impl"] == "own")
    document["rows"] = [row | {"shape": f"{m + 1}x64x64"} for m in range(400 * scale)]
    Path("record.json").write_text(json.dumps(document))
    return "record.json"


def pixels(images: int) -> bytes:
    return random.Random(1).randbytes(PIXELS * 1000) * (images // 1000)


def idx(scale: int) -> str:
    images = 60_000 * scale
    with gzip.open("images.idx.gz", "wb", compresslevel=0) as file:
        file.write(struct.pack(">4I", 0x803, images, 28, 28) + pixels(images))
    return "images.idx.gz"


def npy(images: int) -> str:
    header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({images}, {PIXELS})}}\n"
    opening = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
    Path("images.npy").write_bytes(opening + pixels(images))
    return "images.npy"


def safetensors(scale: int) -> str:
    outputs = 12_000 * scale
    weights = struct.pack("<e", 0.5) * (outputs * PIXELS)
    entry = {"dtype": "F16", "shape": [outputs, PIXELS], "data_offsets": [0, len(weights)]}
    header = json.dumps({"0.weight": entry}).encode()
    Path("net.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + weights)
    return "net.safetensors"


def product(scale: int) -> str:
    return f"{100 * scale}x100x100"


# In order: `grid score` reads what `--emit` wrote.
CASES: list[tuple[str, Callable[[int], str], int]] = [
    ("`check`, two records of 400 rows", lambda s: f"check {record(s)} record.json", 0),
    ("`report --from`, 400 rows", lambda s: f"report --only gemm --from {record(s)}", 0),
    (
        "`mlp --data`, 60,000 images in IDX",
        lambda s: f"mlp --layers 784-10 --data {idx(s)}",
        NO_GPU,
    ),
    ("The same in NPY", lambda s: f"mlp --layers 784-10 --data {npy(60_000 * s)}", NO_GPU),
    (
        "`mlp --model`, 9.4 million weights",
        lambda s: f"mlp --model {safetensors(s)} --data {npy(1000)}",
        NO_GPU,
    ),
    ("`grid gemm --emit`, 10⁶ MACs", lambda s: f"grid gemm {product(s)} --emit {s}.ir", 0),
    ("`grid score --verify` of that", lambda s: f"grid score {s}.ir --verify {product(s)}", 0),
]


def cost(program: Path, arguments: str, status: int) -> tuple[float, float]:
    """The least CPU seconds and peak MiB over a few runs."""
    # A child of this process would start with this process's peak.
    command = ["time", "--quiet", "--format=%U %S %M", str(program), *arguments.split()]
    costs = []
    for _ in range(REPEATS):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != status:
            sys.exit(f"{arguments} exited with {result.returncode}: {result.stderr}")
        user, system, kib = map(float, result.stderr.split()[-3:])
        costs.append((user + system, kib / 1024))
    return min(seconds for seconds, _ in costs), min(mib for _, mib in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    program = options.program.resolve()
    _, version, commit = subprocess.check_output([program, "--version"], text=True).split()
    findings = Findings(options.save, version=version, commit=commit.strip("()"), rounds=REPEATS)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, arguments, status in CASES:
            for scale in (1, 10):
                seconds, mib = cost(program, arguments(scale), status)
                findings.add(name, scale=scale, cpu_seconds=round(seconds, 2), peak_mib=mib)
                print(f"{seconds:6.2f} s {mib:5.0f} MiB  {name}, at {scale}×", flush=True)


if __name__ == "__main__":
    main()
