"""Prints how far a pretrained model's output on the GPU is from the CPU's emulation of a recipe.

Needs a Hopper card and transformers.
"""

import argparse
import copy
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from findings import Findings, board
from torch import Tensor, nn

import tensorjoule as tj
import tensorjoule.torch

RECIPES = ("w4a16", "w8a16", "mxfp4", "mxfp6", "w8a8", "fp8", "fp8-block")
TOKENS = 256


def distance(found: Tensor, wanted: Tensor) -> float:
    return float((found.cpu() - wanted).norm() / wanted.norm())


def distances(original: Any, tokens: Tensor, recipe: str) -> dict[str, float]:
    emulated = copy.deepcopy(original)
    names = tj.torch.convert(emulated, recipe).converted
    real = copy.deepcopy(original).cuda()
    tj.torch.convert(real, recipe)
    twins = {emulated.get_submodule(name): real.get_submodule(name) for name in names}
    of_layers = []

    def run_twin(layer: nn.Module, given: tuple[Tensor], result: Tensor) -> None:
        of_layers.append(distance(twins[layer](given[0].cuda()), result))

    for layer in twins:
        layer.register_forward_hook(run_twin)
    wanted = emulated(tokens)[0]
    of_model = distance(real(tokens.cuda())[0], wanted)
    of_recipe = distance(wanted, original(tokens)[0])
    return {"worst_layer": max(of_layers), "whole_model": of_model, "recipe_error": of_recipe}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a file of plain text")
    parser.add_argument("--model", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--save", metavar="FILE", help="the record")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "on the CPU")
    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    text = options.text.read_text(encoding="utf-8")
    tokens = tokenizer(text, truncation=True, max_length=TOKENS, return_tensors="pt").input_ids
    model = transformers.AutoModel.from_pretrained(options.model, dtype=torch.float32)
    conditions = {"model": options.model, "data": options.text.name, "tokens": tokens.numel()}
    findings = Findings(options.save, ["torch", "transformers"], **conditions, **board())
    for recipe in RECIPES:
        found = distances(model, tokens, recipe)
        findings.add(recipe, distances=found)
        print(f"{recipe:9}", *(f"{name} {value:.2e}" for name, value in found.items()), flush=True)


if __name__ == "__main__":
    main()
