"""tensorjoule.torch.convert under a named recipe, on layers and on whole models."""

import copy
import io
import weakref

import pytest
from closeness import assert_near, exact, relative_error

import tensorjoule as tj

torch = pytest.importorskip("torch")
pytest.importorskip("tensorjoule.torch")
prune = pytest.importorskip("torch.nn.utils.prune")
nn, F = torch.nn, torch.nn.functional
RECIPES = ["plain", "w4a16", "w8a16", "mxfp4", "mxfp6", "w8a8", "fp8", "fp8-block"]
SIZES = {"vocab_size": 64, "hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}

pytestmark = pytest.mark.filterwarnings("error:.*dequantised", "ignore:on the CPU")


def mlp(device, dtype=torch.bfloat16):
    layers = nn.Linear(136, 72), nn.ReLU(), nn.Linear(72, 24, bias=False)
    return nn.Sequential(*layers).to(device, dtype)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32])
def test_a_layer_is_changed_in_place_and_keeps_its_dtype(drawn, device, recipe, dtype):
    layer, x = nn.Linear(136, 72).to(device, dtype), drawn(2, 3, 136).to(dtype)
    values = tj.prepare(layer.weight, recipe).dequantize()
    assert tj.torch.convert(layer, recipe).converted == {"": recipe}
    found = layer(x)
    assert found.dtype == layer.weight.dtype == dtype
    assert layer.weight.shape == (72, 136)
    share = 0.05 if recipe in ("w8a8", "fp8", "fp8-block") else 2**-7
    assert_near(found, F.linear(exact(x), exact(values), exact(layer.bias)), share)


def test_old_weights_are_freed_and_keys_and_hooks_kept(drawn, device):
    model, seen = nn.Sequential(nn.Linear(256, 128)).to(device, torch.bfloat16), []
    model[0].register_forward_hook(lambda *arguments: seen.append(1))
    model[0].gain = nn.Parameter(drawn(1))
    keys, old = [*model.state_dict()], weakref.ref(model[0].weight)
    result = tj.torch.convert(model, "w4a16")
    model(drawn(2, 256))
    assert (old(), seen, [*model.state_dict()]) == (None, [1], keys)
    assert result.bytes_after < 0.28 * result.bytes_before


def test_each_layer_left_alone_has_its_reason():
    class Scaled(nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    model = nn.ModuleDict({name: nn.Linear(8, 8) for name in ("sound", "head", "no", "nan")})
    model.update(
        {
            "words": nn.Embedding(8, 8),
            "own": Scaled(8, 8),
            "wide": nn.Linear(8, 8).double(),
            "hollow": nn.Linear(8, 8, device="meta"),
            "lazy": nn.LazyLinear(8),
            "normed": nn.utils.parametrizations.weight_norm(nn.Linear(8, 8)),
            "pruned": prune.identity(nn.Linear(8, 8), "bias"),
            "attention": nn.MultiheadAttention(8, 2),
            "stack": nn.ParameterList([torch.ones(2, 8, 8)]),
            "positions": nn.ParameterList([torch.ones(1, 8, 8)]),
            "filters": nn.utils.parametrizations.weight_norm(nn.Conv1d(8, 8, 3)),
        }
    )
    model.head.weight = model.words.weight
    model.nan.weight.data[0, 0] = torch.nan
    result = tj.torch.convert(model, "fp8", filter=lambda layer, name: name != "no")
    reasons = {
        "head": "tied to words",
        "no": "filter",
        "nan": "NaN",
        "own": "forward of its own",
        "wide": "float64",
        "hollow": "meta",
        "lazy": "lazy",
        "normed": "parametrised",
        "pruned": "bias is pruned",
        "attention.out_proj": "without calling",
        "stack.0": "stacked weights",
    }
    assert (result.converted, result.left.keys()) == ({"sound": "fp8"}, reasons.keys())
    for name, reason in reasons.items():
        assert reason in result.left[name]
        assert f"{result.left[name]}." in str(result)
    with pytest.warns(UserWarning, match="already converted to fp8"):
        tj.torch.convert(model.sound, "w8a8")


@pytest.mark.parametrize("family", ["Mixtral", "Qwen3Moe"])
def test_stacked_experts_are_named_among_what_was_left(family):
    transformers = pytest.importorskip("transformers")
    config = getattr(transformers, f"{family}Config")(**SIZES, num_key_value_heads=2)
    config.intermediate_size = config.moe_intermediate_size = 32
    result = tj.torch.convert(getattr(transformers, f"{family}Model")(config), "w8a16")
    stacks = [f"layers.0.mlp.experts.{name}" for name in ("gate_up_proj", "down_proj")]
    assert "layers.0.self_attn.q_proj" in result.converted
    assert [*result.left] == stacks
    assert f"Left {', '.join(stacks)} alone: stacked weights" in str(result)


@pytest.mark.filterwarnings("ignore:Nothing was changed")
def test_a_wrapped_forward_counts_as_converted_only_if_it_reaches_the_kernel():
    hooks = pytest.importorskip("accelerate.hooks")
    bare, x = nn.Linear(8, 8).bfloat16(), torch.randn(2, 8).bfloat16()
    wrapped = hooks.add_hook_to_module(copy.deepcopy(bare), hooks.ModelHook())
    assert "wrapped" in tj.torch.convert(wrapped, "fp8", training=True).left[""]
    assert "wrapped" in tj.torch.convert(wrapped, "plain").left[""]
    for layer in (bare, wrapped):
        assert tj.torch.convert(layer, "fp8").converted == {"": "fp8"}
    assert torch.equal(wrapped(x), bare(x))


def test_a_card_without_the_kernel_keeps_its_layers(monkeypatch):
    for module in (tj.torch._conversion, tj.torch._layers):
        monkeypatch.setattr(module, "missing_kernel", lambda device: "no kernel here")
    model = mlp("cpu")
    with pytest.warns(UserWarning, match="Left 0, 2 alone: no kernel here"):
        assert tj.torch.convert(model, "w4a16").converted == {}
    assert type(model[0]) is nn.Linear


def test_emulation_is_not_silent():
    model = mlp("cpu")
    tj.torch.convert(model, "fp8")
    with pytest.warns(UserWarning, match="emulated, which is slow"):
        model(torch.ones(136).bfloat16())


@pytest.mark.parametrize(
    ("recipe", "options", "cause"),
    [
        ("int3", {}, "w4a16"),
        ("w4a16", {"group": 48}, "32, 64 or 128"),
        ("plain", {"group": 64}, "no groups"),
        ("w4a16", {"training": True}, "freezes"),
        ("fp8", {"max_error": 0.1}, "takes no max_error"),
        ("fp8", {"filtre": 1}, "takes no filtre"),
        ("fp8", {"filter": "mlp"}, "filter must be a function"),
        ("auto", {}, "example must be a function"),
        ("auto", {"example": list, "max_error": -1}, "give a fraction"),
        ("auto", {"example": list, "recipes": 3}, "a list of names"),
        ("auto", {"example": list}, "the layers are on cpu"),
    ],
)
def test_bad_arguments_change_nothing(recipe, options, cause):
    model = mlp("cpu")
    with pytest.raises(tj.BadInputError, match=cause):
        tj.torch.convert(model, recipe, **options)
    assert type(model[0]) is nn.Linear


def test_a_model_is_moved_cast_copied_and_pickled(drawn, device):
    model, x = mlp("cpu"), drawn(5, 136)
    tj.torch.convert(model, "w4a16")
    wanted = model(x.cpu())
    file = io.BytesIO()
    torch.save(copy.deepcopy(model).to(device), file)
    file.seek(0)
    moved = torch.load(file, weights_only=False)
    assert_near(moved(x), wanted)
    assert_near(moved.half()(x.half()), wanted)
    assert (moved[0].weight.dtype, moved[0].weight.device.type) == (torch.float16, device)
    with pytest.raises(tj.BadInputError, match="cannot be cast"):
        moved.type(torch.float32)


def test_a_weight_that_is_read_directly_still_serves(drawn, device):
    layer, x = mlp(device)[0], drawn(5, 136)
    tj.torch.convert(layer, "w4a16")
    assert torch.equal(F.linear(x, weight=layer.weight, bias=layer.bias), layer(x))
    with pytest.warns(UserWarning, match="dequantised"):
        assert_near(x @ layer.weight.T + layer.bias, layer(x))
    with pytest.raises(tj.BadInputError, match="cannot be written"):
        layer.weight.data.zero_()


def test_gradients_and_autocast_pass_through(drawn, device):
    model, x = mlp(device, torch.float32), drawn(5, 136, dtype=torch.float32).requires_grad_()
    wanted = torch.autograd.grad(model[0](x).square().sum(), [x, model[0].bias])
    tj.torch.convert(model, "w8a16")
    with torch.autocast(device, torch.float16):
        y = model[0](x)
    assert y.dtype == torch.float16
    found = torch.autograd.grad(y.float().square().sum(), [x, model[0].bias])
    for own, other in zip(found, wanted, strict=True):
        assert_near(own, other, 0.02)


@pytest.mark.parametrize("recipe", ["w4a16", "fp8"])
def test_a_model_compiles_whole(drawn, device, recipe):
    model, x = mlp(device), drawn(5, 136)
    tj.torch.convert(model, recipe)

    def step(x):
        return F.linear(model[0](x).to(model[2].weight.dtype), model[2].weight)

    graphs = []
    torch.compiler.reset()
    with torch.no_grad():
        from torch._dynamo.backends.common import aot_autograd

        backend = aot_autograd(fw_compiler=lambda graph, inputs: graphs.append(graph) or graph)
        assert_near(torch.compile(step, backend=backend, fullgraph=True, dynamic=True)(x), step(x))
    assert graphs[0].code.count("tensorjoule.linear") == 2
    assert "dequantize" not in graphs[0].code


def small_models():
    transformers = pytest.importorskip("transformers")
    t5 = {"d_ff": 64, "d_kv": 32, "num_decoder_layers": 1, "decoder_start_token_id": 0}
    return {
        "llama": lambda: transformers.LlamaForCausalLM(
            transformers.LlamaConfig(**SIZES, intermediate_size=96)
        ),
        "gpt2": lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config(**SIZES)),
        "t5": lambda: transformers.T5ForConditionalGeneration(transformers.T5Config(**SIZES, **t5)),
    }


@pytest.mark.parametrize("name", ["llama", "gpt2", "t5"])
def test_a_language_model_generates_and_is_saved(device, name, tmp_path):
    from safetensors.torch import load_file

    make = small_models()[name]
    model, tokens = make().to(device).eval(), torch.randint(3, 64, (2, 6), device=device)
    wanted = model(tokens, labels=tokens).logits
    assert len(tj.torch.convert(model, "w8a16").converted) >= 4
    found = model(tokens, labels=tokens).logits
    assert 0 < relative_error(found, wanted) < 0.03
    made = model.generate(tokens, min_new_tokens=3, max_new_tokens=3, do_sample=False)
    assert made.shape[1] == (4 if name == "t5" else 9)

    model.save_pretrained(tmp_path)
    fresh = make().to(device).eval()
    tj.torch.load(fresh, load_file(tmp_path / "model.safetensors"))
    assert torch.equal(fresh(tokens, labels=tokens).logits, found)


@pytest.mark.parametrize("name", ["swin", "vit", "timm", "encoder"])
def test_models_that_reach_past_their_layers(drawn, device, name):
    models, x = pytest.importorskip("torchvision.models"), drawn(2, 3, 16, 16, dtype=torch.float32)
    if name == "swin":
        model = models.SwinTransformer([4, 4], 32, [2], [2], [4, 4], num_classes=8)
    elif name == "vit":
        model = models.VisionTransformer(16, 4, 1, 2, 32, 64, num_classes=8)
        model.heads.head.reset_parameters()
    elif name == "timm":
        sizes = {"img_size": 16, "patch_size": 4, "embed_dim": 48, "depth": 1, "num_classes": 8}
        model = pytest.importorskip("timm").create_model("beit_base_patch16_224", **sizes)
    else:
        model, x = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), x[0]
    with torch.no_grad():
        wanted = model.to(device).eval()(x)
        tj.torch.convert(model, "w8a16")
        assert 0 < relative_error(model(x), wanted) < 0.03
