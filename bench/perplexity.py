"""Prints a language model's perplexity under each recipe, and under torchao's like recipe.

It runs on the CPU, in float32 but for the linear layers, whose weights and inputs are rounded as
the kernels would have them. The output layer is left alone. Needs transformers and torchao 0.17.
"""

import argparse
import copy
import hashlib
import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F  # noqa: N812
import transformers
from findings import Findings
from torch import Tensor, nn
from torchao import quantization as ao
from torchao.prototype.mx_formats.mx_tensor import MXTensor
from torchao.quantization import quant_primitives

import tensorjoule as tj
import tensorjoule.torch

BLOCK = 128
Rounding = Callable[[Tensor], Any]


def int4(x: Tensor) -> Any:
    """The arithmetic of Int4WeightOnlyConfig, whose tensor can be made only on a GPU."""
    group, limits = (1, BLOCK), {"quant_min": 0, "quant_max": 15}
    scale, zero = quant_primitives._choose_qparams_affine_tinygemm(
        x, ao.MappingType.ASYMMETRIC, group, torch.int32, zero_point_dtype=x.dtype, **limits
    )
    codes = quant_primitives._quantize_affine_tinygemm(x, group, scale, zero, torch.int32, **limits)
    return quant_primitives._dequantize_affine_tinygemm(
        codes, group, scale, zero, torch.int32, output_dtype=x.dtype, **limits
    )


def int8(x: Tensor) -> Any:
    return ao.Int8Tensor.from_hp(x, ao.PerRow()).dequantize(torch.float32)


def fp8(granularity: Any) -> Rounding:
    return lambda x: ao.Float8Tensor.from_hp(x, granularity=granularity).dequantize(torch.float32)


def mx(element: Any) -> Rounding:
    return lambda x: MXTensor.to_mx(x, element).dequantize(torch.float32)


# What torchao does to the weights, and to the activations.
LIKE: dict[str, tuple[Rounding, Rounding]] = {
    "w4a16": (int4, torch.clone),
    "w8a16": (int8, torch.clone),
    "mxfp4": (mx(torch.float4_e2m1fn_x2), torch.clone),
    "mxfp6": (mx("fp6_e3m2"), torch.clone),
    "w8a8": (int8, int8),
    "fp8": (fp8(ao.PerRow()), fp8(ao.PerRow())),
    "fp8-block": (fp8(ao.PerBlock([BLOCK, BLOCK])), fp8(ao.PerBlock([1, BLOCK]))),
}


def rounded(tensor: Tensor, rounding: Rounding) -> Tensor:
    """torchao takes only whole blocks."""
    matrix = tensor.bfloat16().flatten(0, -2)
    rows, columns = matrix.shape
    result: Tensor = rounding(F.pad(matrix, (0, -columns % BLOCK, 0, -rows % BLOCK)))
    return result[:rows, :columns].float().reshape(tensor.shape)


def convert_as_torchao(model: nn.Module, recipe: str) -> None:
    of_weights, of_inputs = LIKE[recipe]
    for layer in model.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.copy_(rounded(layer.weight, of_weights))
            layer.register_forward_pre_hook(lambda _, given: rounded(given[0], of_inputs))


def perplexity(model: Any, windows: Tensor) -> float:
    # One pass, since an emulated layer dequantises its weights in each.
    states = model.base_model(windows, use_cache=False).last_hidden_state
    losses = [
        float(F.cross_entropy(model.get_output_embeddings()(state[:-1]), tokens[1:]))
        for state, tokens in zip(states, windows, strict=True)
    ]
    return math.exp(sum(losses) / len(losses))


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a file of plain text")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="Llama-like")
    parser.add_argument("--windows", type=int, default=16)
    parser.add_argument("--tokens", type=int, default=256, help="in a window")
    parser.add_argument("--recipes", nargs="+", choices=LIKE, default=[*LIKE])
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "on the CPU")
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    tokens = tokenizer(options.text.read_text(encoding="utf-8"), verbose=False).input_ids
    count = options.windows * options.tokens
    if len(tokens) < count:
        parser.error(f"the text has {len(tokens)} tokens, and the windows take {count}")
    windows = torch.tensor(tokens[:count]).view(options.windows, -1)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    findings = Findings(
        options.save,
        ["torch", "torchao", "transformers"],
        model=options.model,
        data=options.text.name,
        data_sha256=hashlib.sha256(options.text.read_bytes()).hexdigest(),
        windows=options.windows,
        window_tokens=options.tokens,
    )

    plain = perplexity(model, windows)
    findings.add("unconverted", "modelled", perplexity=plain)
    print(f"Unconverted: {plain:.2f}", flush=True)
    for recipe in options.recipes:
        found = []
        for convert in (tj.torch.convert, convert_as_torchao):
            changed = copy.deepcopy(model)
            convert(changed.base_model, recipe)
            found.append(perplexity(changed, windows))
        own, other = found
        findings.add(recipe, "modelled", perplexity=own, torchao_perplexity=other)
        print(f"{recipe}: {own:.2f}, and under torchao {other:.2f}", flush=True)


if __name__ == "__main__":
    main()
