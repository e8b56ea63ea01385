"""Profiles a language model's prefill, converts the model, and proves the saving.

    python cheaper_model.py [--model NAME] [--recipe fp8] [--tokens N] [--save FILE]

It needs a Hopper card, with room for the model and a copy of it. Random weights magnify rounding
from layer to layer, so judge a recipe's accuracy on a trained model.
"""

import argparse
import copy

import torch
import transformers

import tensorjoule as tj
import tensorjoule.torch


def load_model(name: str | None) -> torch.nn.Module:
    """A model of Hugging Face's, or four layers of Llama 8B with random weights."""
    model: torch.nn.Module
    if name is not None:
        model = transformers.AutoModel.from_pretrained(name, dtype=torch.bfloat16)
    else:
        shape = transformers.LlamaConfig(
            hidden_size=4096, intermediate_size=14336, num_hidden_layers=4, num_key_value_heads=8
        )
        with torch.device("cuda"):
            model = transformers.AutoModel.from_config(shape, dtype=torch.bfloat16)
    return model.cuda().eval()


@torch.no_grad()
def saving(model: torch.nn.Module, tokens: torch.Tensor, recipe: str) -> tj.Comparison:
    def prefill(which: torch.nn.Module) -> torch.Tensor:
        states: torch.Tensor = which(tokens, use_cache=False).last_hidden_state
        return states

    print(tj.profile(lambda: prefill(model)), end="\n\n")

    cheaper = copy.deepcopy(model)
    print(tj.torch.convert(cheaper, recipe))
    old, new = prefill(model).float(), prefill(cheaper).float()
    print(f"The output moved by {(new - old).norm() / old.norm():.1%}.\n")

    sides = {"bf16": lambda: prefill(model), recipe: lambda: prefill(cheaper)}
    return tj.compare(sides, protocol="quick")  # the default takes longer, and is surer


def main() -> None:
    parser = argparse.ArgumentParser(description="Profile, convert and compare a language model.")
    parser.add_argument("--model", help="a name on Hugging Face, or a folder")
    parser.add_argument("--recipe", default="fp8")
    parser.add_argument("--tokens", type=int, default=4096, help="in the prompt")
    parser.add_argument("--save", metavar="FILE", help="write the comparison's record")
    given = parser.parse_args()
    tokens = torch.randint(1000, (1, given.tokens), device="cuda")
    contest = saving(load_model(given.model), tokens, given.recipe)
    print(contest)
    if given.save:
        contest.save(given.save)


if __name__ == "__main__":
    main()
