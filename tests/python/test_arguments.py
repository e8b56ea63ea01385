"""Whatever is passed to a public function, it works or raises one of the package's own errors."""

import io
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from odd_values import foreign_errors

import tensorjoule as tj
from tensorjoule import formats, grid

MATRIX = np.ones((2, 2), np.float16)
CODES = np.zeros((2, 2), np.uint8)
MODEL = Path(__file__).parents[1] / "released" / "files" / "fp32.safetensors"
PROGRAM = "1,2\nmul 3,1,2\n3\n"
ROUNDING = {"rounding": "nearest-even", "seed": 1}


def network():
    return tj.Network.from_layers([tj.Layer(MATRIX)])


# Each function, with good values for all that it takes. gemm/test_products.py has those that
# take only a GPU's arrays.
CALLS = {
    "info": (formats.info, {"format": "e4m3"}),
    "encode": (formats.encode, {"values": MATRIX, "format": "e4m3", "saturate": True, **ROUNDING}),
    "decode": (formats.decode, {"codes": CODES, "format": "e4m3"}),
    "round": (formats.round, {"values": MATRIX, "format": "mxfp4", "scale_rule": "ocp"}),
    "encode_mx": (formats.encode_mx, {"values": MATRIX, "format": "mxfp4", **ROUNDING}),
    "decode_mx": (formats.decode_mx, {"codes": CODES, "scales": CODES[:, :1], "format": "mxfp4"}),
    "encode_nvfp4": (formats.encode_nvfp4, {"values": MATRIX, **ROUNDING}),
    "decode_nvfp4": (
        formats.decode_nvfp4,
        {"codes": CODES, "scales": CODES[:, :1], "tensor_scale": 1},
    ),
    "analyse": (formats.analyse, {"values": MATRIX, "formats": "e4m3", "scale_rule": "ocp"}),
    "matmul": (
        formats.matmul,
        {"a": MATRIX, "b": MATRIX, "format": "fp16", "c": 0, "gpu": "h100", "promote": False},
    ),
    "dot": (formats.dot, {"a": [1], "b": [1], "format": "fp16"}),
    "formats.gemm": (
        formats.gemm,
        {"a": MATRIX, "b": MATRIX, "format": "fp16", "out_format": "fp32", "accumulation": "fast"},
    ),
    "grid.gemm": (grid.gemm, {"shape": 2, "schedule": "naive", "tiles": None}),
    "grid.mlp": (grid.mlp, {"layers": [2, 2], "schedule": "naive", "examples": 2, "batch": 1}),
    "score": (grid.score, {"program": PROGRAM, "verify": 1, "inputs": [1, 2], "cells": "int8"}),
    "optimize": (grid.optimize, {"program": PROGRAM, "seconds": 0.01, "rounds": 1, "seed": 1}),
    "Plan.save": (lambda path: grid.gemm(2).save(path), {"path": "saved.ir"}),
    "load": (tj.Network.load, {"path": MODEL, "format": "fp16", "order": ()}),
    "from_layers": (tj.Network.from_layers, {"layers": [tj.Layer(MATRIX)], "fp32_outputs": True}),
    "Layer": (
        lambda **parts: tj.Network.from_layers([tj.Layer(**parts)]),
        {"weight": MATRIX, "bias": None, "scales": None},
    ),
    "seeded": (tj.Network.seeded, {"widths": [2, 2], "format": "fp16", "seed": 1}),
    "reference": (lambda inputs: network().reference(inputs), {"inputs": MATRIX}),
    "Mlp": (tj.Mlp, {"network": network(), "examples": 2, "batch": 1, "gpu": 0, "sm_limit": 0}),
    "measure": (
        tj.measure,
        {"work": int, "label": "", "per": {"a": 1}, "trials": 2, "seconds": 1, "gpu": "GPU-none"},
    ),
    "compare": (tj.compare, {"contenders": [int, str], "margin": 0.1, "gpu": "GPU-none"}),
    "region": (tj.region, {"label": "", "synchronize": None, "per": None, "gpu": "GPU-none"}),
    "sweep": (
        lambda grid, **options: tj.sweep(dict, grid, **options),
        {"grid": {"a": [1]}, "b": [1], "factory": False, "gpu": "GPU-none"},
    ),
    "quantize": (tj.quantize, {"x": MATRIX, "format": "e4m3", "block": False}),
    "prepare": (
        tj.prepare,
        {
            "weight": np.ones((8, 128), np.float16),
            "recipe": "w4a16",
            "format": None,
            "scales": None,
        },
    ),
    "track": (tj.track, {"idle_watts": 100, "gpu": "GPU-none"}),
}


@pytest.mark.parametrize("name", CALLS)
def test_no_other_librarys_error_gets_out(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert foreign_errors(*CALLS[name]) == []


def test_pytorchs_tensors_and_dtypes_are_taken_as_they_are():
    torch = pytest.importorskip("torch")
    weight = torch.nn.Linear(64, 8).weight
    for dtype in (torch.float32, torch.bfloat16, torch.float8_e4m3fn):
        tensor = weight.to(dtype)
        plain = tensor.detach().float().numpy()
        assert formats.analyse(tensor, "e5m2") == formats.analyse(plain, "e5m2")
        assert np.array_equal(formats.round(weight, dtype), plain)
    half = weight.bfloat16()
    found = formats.gemm(half, half.T, torch.bfloat16, out_format=torch.float32)
    assert np.allclose(found, (half.float() @ half.float().T).detach(), atol=1e-5)
    for unreadable in (weight.to("meta"), weight.to_sparse()):
        with pytest.raises(tj.BadInputError, match="cannot use values"):
            formats.analyse(unreadable)


def test_numpys_dtypes_and_integers_are_taken():
    assert formats.info(ml_dtypes.float8_e5m2) == formats.info("e5m2")
    assert list(formats.analyse([1], np.dtype("float16"))) == ["fp16"]
    assert grid.gemm(np.array([2, 3, 4])) == grid.gemm("2x3x4")
    assert grid.gemm(np.array(4)) == grid.gemm(4)
    assert grid.score(io.BytesIO(PROGRAM.encode()), inputs=np.array([6, 7])).outputs == [42]


@pytest.mark.parametrize(
    "call",
    [
        lambda: grid.gemm(b"abc"),
        lambda: grid.gemm({2, 16, 32}),
        lambda: formats.analyse(np.ma.masked_greater([1, 1e9], 2)),
        lambda: formats.round([1e9], "e4m3", saturate="no"),
    ],
)
def test_what_would_be_misread_is_refused(call):
    with pytest.raises(tj.BadInputError):
        call()
