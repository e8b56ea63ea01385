"""The steps that bench/profile_table.py profiles. Weights are random, so nothing is downloaded."""

from collections.abc import Callable
from typing import Any

import torch

Step = Callable[[], object]

LLAMA_8B = {"hidden_size": 4096, "intermediate_size": 14336, "num_key_value_heads": 8}
LLAMA_1B = {"hidden_size": 2048, "intermediate_size": 5632, "num_key_value_heads": 4}


def llama(sizes: dict[str, int], layers: int) -> Any:
    from transformers import AutoModelForCausalLM, LlamaConfig

    config = LlamaConfig(num_hidden_layers=layers, num_attention_heads=32, **sizes)
    return AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


def tokens(count: int, sequences: int = 1) -> torch.Tensor:
    return torch.randint(32000, (sequences, count))


def prefill() -> Step:
    """Four layers of Llama 3 8B on 4,096 tokens."""
    model, prompt = llama(LLAMA_8B, 4), tokens(4096)
    return torch.inference_mode()(lambda: model(prompt, logits_to_keep=1))


def next_token(model: Any) -> Step:
    token = tokens(1)
    with torch.no_grad():
        cache = model(tokens(512)).past_key_values

    @torch.no_grad()
    def step() -> None:
        model(token, past_key_values=cache).logits.argmax(-1)
        cache.crop(-1)

    return step


def decode() -> Step:
    """Llama 3 8B makes its 513th token."""
    return next_token(llama(LLAMA_8B, 32))


def tiny_decode() -> Step:
    """So does TinyLlama 1.1B, which leaves the GPU idle for most of the time."""
    return next_token(llama(LLAMA_1B, 22))


def resnet() -> Step:
    """ResNet-50 trains on 128 images, with autocast and SGD."""
    import timm

    model = timm.create_model("resnet50").to(memory_format=torch.channels_last)
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    images = torch.randn(128, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    labels = torch.randint(1000, (len(images),))

    def step() -> None:
        optimiser.zero_grad()
        with torch.autocast(images.device.type, torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        torch.autograd.backward(loss)
        optimiser.step()

    return step


def vit() -> Step:
    """ViT-B/16 classifies 128 images."""
    import timm

    model = timm.create_model("vit_base_patch16_224").half().eval()
    images = torch.randn(128, 3, 224, 224).half()
    return torch.no_grad()(lambda: model(images))


def compiled(sequences: int = 1) -> Step:
    """Two layers of TinyLlama on 2,048 tokens, through torch.compile."""
    model, prompt = torch.compile(llama(LLAMA_1B, 2)), tokens(2048, sequences)
    return torch.no_grad()(lambda: model(prompt, use_cache=False))


def compiled_batch() -> Step:
    """The same on four sequences, which keep the GPU busy even where the host is slow."""
    return compiled(sequences=4)


MODELS: dict[str, Callable[[], Step]] = {
    build.__name__: build
    for build in (tiny_decode, decode, compiled, compiled_batch, vit, resnet, prefill)
}
