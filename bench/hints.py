"""Measures what a hint saves: the same product with it and without, interleaved.

One operand is bell-shaped, and the other is as ReLU leaves it. Each INT8 case is a shape at which
the planner would otherwise put that operand on the dearer side. Needs a Hopper card.
"""

import argparse
from typing import Any

import torch

import tensorjoule as tj

# The format, the rectified operand, and K. M and N are 8,192.
CASES = [("int8", "a", 2304), ("int8", "b", 8192), ("int4", "a", 8192)]
DEVIATIONS = {"int8": 24, "int4": 2.5}


def operand(name: str, k: int, rectified: bool) -> Any:
    values = (torch.randn(8192, k, device="cuda") * DEVIATIONS[name]).round()
    if rectified:
        values = values.relu()
    if name == "int4":
        return tj.pack(values.clamp(-7, 7), "int4")
    return values.clamp(-128, 127).to(torch.int8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=6)
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    torch.manual_seed(1)
    rows = []
    for name, side, k in CASES:
        a, b = operand(name, k, side == "a"), operand(name, k, side == "b").mT
        hint: dict[str, Any] = {f"{side}_hint": "non-negative"}
        plain, hinted = tj.Gemm(a, b, format=name), tj.Gemm(a, b, format=name, **hint)
        plain(), hinted()
        torch.testing.assert_close(hinted.out, plain.out, rtol=0, atol=0)
        label = f"{name}, 8192x8192x{k}, {side.upper()} rectified"
        contenders = {label: plain, f"{label}, with the hint": hinted}
        result = tj.compare(contenders, protocol="quick", trials=options.trials, seconds=1.1)
        print(result, end="\n\n", flush=True)
        rows += result.record["rows"]
    if options.save:
        tj.Comparison({**result.record, "rows": rows}).save(options.save)


if __name__ == "__main__":
    main()
