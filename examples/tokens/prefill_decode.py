"""Joules per token of a language model, with prefill apart from decode.

    python prefill_decode.py [--model NAME] [--batch N] [--prompt N] [--generate N] [--save FILE]

Prefill reads the whole prompt in one pass, so each weight that is fetched serves many tokens.
Decode fetches every weight for each new token. One figure for both would describe neither.
"""

import argparse

import torch
import transformers

import tensorjoule as tj


def load_model(name: str | None) -> transformers.PreTrainedModel:
    """A model of Hugging Face's, or a Llama of 1.1B random weights, which needs no download."""
    if name is not None:
        return transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    shape = transformers.LlamaConfig(
        hidden_size=2048, intermediate_size=5632, num_hidden_layers=22, num_key_value_heads=4
    )
    return transformers.AutoModelForCausalLM.from_config(shape, dtype=torch.bfloat16)


@torch.inference_mode()
def token_costs(
    model: transformers.PreTrainedModel, batch: int, prompt: int, generate: int
) -> list[tj.Measurement]:
    tokens = torch.randint(model.config.vocab_size, (batch, prompt), device=model.device)
    start = model(tokens, use_cache=True, logits_to_keep=1)

    def prefill() -> None:
        model(tokens, use_cache=True, logits_to_keep=1)

    def decode() -> None:
        cache, logits = start.past_key_values, start.logits
        for _ in range(generate):
            logits = model(logits.argmax(-1), past_key_values=cache, use_cache=True).logits
        cache.crop(-generate)  # so that every call does the same work

    return [
        tj.measure(prefill, per={"tokens": batch * prompt}),
        tj.measure(decode, per={"tokens": batch * generate}),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Joules per token, in prefill and in decode.")
    parser.add_argument("--model", help="a name on Hugging Face, or a folder")
    parser.add_argument("--batch", type=int, default=4)
    parser.add_argument("--prompt", type=int, default=2048)
    parser.add_argument("--generate", type=int, default=16)
    parser.add_argument("--save", metavar="FILE", help="the record")
    given = parser.parse_args()
    with torch.device("cuda"):
        model = load_model(given.model).cuda().eval()
    costs = token_costs(model, given.batch, given.prompt, given.generate)
    for cost in costs:
        print(f"{cost}\n{cost.label}: {1000 * cost.per('tokens'):,.2f} mJ a token\n")
    if given.save:
        tj.Comparison({**costs[0].record, "rows": [cost.row for cost in costs]}).save(given.save)


if __name__ == "__main__":
    main()
