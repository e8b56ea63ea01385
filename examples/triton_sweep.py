"""Finds the launch parameters at which a Triton kernel takes the least time, and the least energy.

python triton_sweep.py [--elements N] [--report FILE]
"""

import argparse

import torch
import triton
import triton.language as tl

import tensorjoule as tj


@triton.jit  # type: ignore[untyped-decorator]
def swiglu(gate: tl.tensor, up: tl.tensor, out: tl.tensor, count: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < count
    x = tl.load(gate + at, mask=inside).to(tl.float32)
    tl.store(out + at, x * tl.sigmoid(x) * tl.load(up + at, mask=inside), mask=inside)


def sweep(gate: torch.Tensor, up: torch.Tensor) -> tj.Sweep:
    out, count = torch.empty_like(gate), gate.numel()

    def launch(block: int, warps: int) -> None:
        swiglu[(triton.cdiv(count, block),)](gate, up, out, count, block, num_warps=warps)

    launch(block=1024, warps=4)  # a wrong kernel can be cheap, so check it first
    torch.testing.assert_close(out, torch.nn.functional.silu(gate) * up, rtol=0.01, atol=0.001)
    return tj.sweep(launch, block=[256, 1024], warps=[4, 8])


def main() -> None:
    parser = argparse.ArgumentParser(description="Sweep a Triton kernel for time and energy.")
    parser.add_argument("--elements", type=int, default=4096 * 14336, help="under 2^31")
    parser.add_argument("--report", metavar="FILE", help="write a page about the sweep")
    given = parser.parse_args()
    gate, up = torch.randn(2, given.elements, dtype=torch.float16, device="cuda")
    swept = sweep(gate, up)
    print(swept)
    print("Use", swept.best("joules")[0].parameters)
    if given.report:
        swept.report(given.report)


if __name__ == "__main__":
    main()
