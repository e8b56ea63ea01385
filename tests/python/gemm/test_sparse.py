"""2:4 weights: prune, prepare, linear and convert."""

import copy

import numpy as np
import pytest
from closeness import assert_near, exact

import tensorjoule as tj

torch = pytest.importorskip("torch")
pytest.importorskip("tensorjoule.torch")
nn = torch.nn
RECIPES = ["plain", "w8a8", "fp8"]

pytestmark = pytest.mark.filterwarnings("error:.*dequantised", "ignore:on the CPU")


def model_on(device):
    layers = nn.Linear(136, 72), nn.ReLU(), nn.Linear(72, 24, bias=False)
    return nn.Sequential(*layers).to(device, torch.bfloat16)


def test_prune_keeps_what_topk_does(drawn):
    weight = drawn(3, 5, 48, dtype=torch.float32)
    groups = weight.view(-1, 4)
    wanted = groups.scatter(1, groups.abs().topk(2, largest=False).indices, 0).view_as(weight)
    assert torch.equal(tj.prune(weight), wanted)
    assert weight.count_nonzero() == weight.numel()


def test_numpy_weights_are_compressed_on_the_host():
    weight = np.array([[1, -4, 3, 2, 5]], np.float16)
    assert tj.prune(weight).tolist() == [[0, -4, 3, 0, 5]]
    weights = tj.prepare(weight, "plain", sparse=True, prune=True)
    assert (weights.recipe, weights.sparse, weights.format) == ("plain", True, "fp16")
    assert weights.dequantize().tolist() == [[0, -4, 3, 0, 5]]


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("rows", [3, 300])
def test_linear_agrees_with_the_dense_recipe_on_pruned_weights(drawn, recipe, rows):
    weight, x, bias, residual = drawn(75, 203), drawn(2, rows, 203), drawn(75), drawn(2, rows, 75)
    sparse = tj.prepare(weight, recipe, sparse=True, prune=True)
    dense = tj.prepare(tj.prune(weight), recipe)
    assert torch.equal(sparse.dequantize(), dense.dequantize())
    found, wanted = (
        tj.linear(x, weights, bias, activation="gelu", residual=residual)
        for weights in (sparse, dense)
    )
    assert_near(found, wanted)


def test_plain_int8_is_exact(drawn):
    weight, x = (drawn(rows, 100, scale=30).to(torch.int8) for rows in (70, 9))
    weight = tj.prune(weight)
    found = tj.linear(x, tj.prepare(weight, "plain", sparse=True))
    assert found.dtype == torch.int32
    assert torch.equal(exact(found), exact(x) @ exact(weight).T)


def test_the_gradient_reaches_x(drawn):
    weight, x = tj.prune(drawn(24, 40)), drawn(5, 40).requires_grad_()
    tj.linear(x, tj.prepare(weight, "plain", sparse=True)).sum().backward()
    assert_near(x.grad, exact(weight).sum(0).expand(5, 40))


def test_refusals_name_the_cause(drawn):
    weight = tj.prune(drawn(8, 32))
    weight[5, 12:16] = 1
    for cause, recipe, options in [
        ("output 5 .* inputs 12 to 15", "fp8", {"sparse": True}),
        ("sparse=True too", "plain", {"prune": True}),
        ("w4a16 weights cannot be sparse", "w4a16", {"sparse": True}),
        ("tf32 weights cannot be sparse", "plain", {"sparse": True, "format": "tf32"}),
        ("use w8a8 or fp8", "plain", {"sparse": True, "format": "int8"}),
        ("multiply the scales in", "w8a8", {"sparse": True, "scales": drawn(8)}),
    ]:
        with pytest.raises(tj.BadInputError, match=cause):
            tj.prepare(weight, recipe, **options)
    with pytest.raises(tj.BadInputError, match="frozen"):
        tj.torch.convert(nn.Linear(4, 4), "fp8", sparse=True, training=True)


@pytest.mark.parametrize("recipe", RECIPES)
def test_convert_prunes_on_request_and_its_state_loads(drawn, device, recipe):
    model, x = model_on(device), drawn(4, 136)
    dense, fresh = copy.deepcopy(model), copy.deepcopy(model)
    for layer in dense[::2]:
        layer.weight.data = tj.prune(layer.weight)
    tj.torch.convert(dense, recipe)
    result = tj.torch.convert(model, recipe, sparse=True, prune=True)
    assert result.converted == dict.fromkeys("02", f"sparse-{recipe}")
    assert_near(model(x), dense(x))
    tj.torch.load(fresh, model.state_dict())
    assert torch.equal(fresh(x), model(x))


def test_convert_leaves_a_layer_that_is_not_2_to_4_and_says_where(device):
    model = model_on(device)
    model[2].weight.data = tj.prune(model[2].weight)
    result = tj.torch.convert(model, "plain", sparse=True)
    assert [*result.converted] == ["2"]
    assert "output 0" in result.left["0"]
    assert type(model[0]) is nn.Linear


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_converted_model_compiles_whole(drawn, device, recipe):
    model, x = model_on(device), drawn(4, 136)
    tj.torch.convert(model, recipe, sparse=True, prune=True)
    torch.compiler.reset()
    with torch.no_grad():
        assert_near(torch.compile(model, fullgraph=True, backend="eager")(x), model(x))
