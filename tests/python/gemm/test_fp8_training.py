"""convert(model, "fp8", training=True)."""

import copy

import pytest
from closeness import assert_near, exact

import tensorjoule as tj

torch = pytest.importorskip("torch")
pytest.importorskip("tensorjoule.torch")
nn = torch.nn

pytestmark = pytest.mark.filterwarnings("ignore:on the CPU")


def rounded(tensor, format):
    codes, scale = tj.quantize(tensor.detach().cpu().reshape(1, -1), format)
    return (exact(codes) * exact(scale)).view(tensor.shape)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("tokens", [16, 37])
def test_values_are_e4m3_and_gradients_e5m2(drawn, device, compiled, tokens):
    layer = nn.Linear(72, 40).to(device)
    weight = layer.weight
    tj.torch.convert(layer, "fp8", training=True)
    assert layer.weight is weight
    if compiled:
        torch.compiler.reset()
        layer.compile(backend="aot_eager", fullgraph=True, dynamic=True)
    x, upstream = drawn(2, tokens, 72).requires_grad_(), drawn(2, tokens, 40, scale=1e-6)
    with torch.autocast(device, torch.bfloat16):
        y = layer(x)
    y.backward(upstream)
    a, w, g = rounded(x, "e4m3"), rounded(weight, "e4m3"), rounded(upstream, "e5m2")
    assert_near(y, a @ w.T + exact(layer.bias))
    assert_near(x.grad, g @ w)
    assert_near(weight.grad, g.flatten(0, 1).T @ a.flatten(0, 1), 2**-9)
    assert_near(layer.bias.grad, exact(upstream).sum((0, 1)))


def test_a_frozen_weight_or_input_and_an_empty_batch(drawn, device):
    layer = nn.Linear(32, 16).to(device, torch.bfloat16)
    tj.torch.convert(layer, "fp8", training=True)
    layer(drawn(0, 32)).sum().backward()
    assert not layer.weight.grad.any()
    x = drawn(5, 32).requires_grad_()
    layer.requires_grad_(False)(x).relu_().sum().backward()
    assert x.grad.any()


def test_a_network_learns_as_it_does_in_float32(drawn, device):
    x = drawn(256, 32, dtype=torch.float32)
    wanted = (x @ drawn(32, 8, dtype=torch.float32)).tanh()
    plain = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Linear(64, 8)).to(device)
    narrow, losses = copy.deepcopy(plain), []
    for model in (plain, narrow):
        optimiser = torch.optim.Adam(model.parameters(), 0.01)
        if model is narrow:
            tj.torch.convert(model, "fp8", training=True)
        for _ in range(30):
            optimiser.zero_grad()
            (loss := (model(x) - wanted).square().mean()).backward()
            optimiser.step()
        losses.append(loss.item())
    assert losses[1] < 1.1 * losses[0] < 0.3


def test_it_trains_under_ddp(drawn, device, tmp_path):
    model, x = nn.Sequential(nn.Linear(32, 16), nn.Linear(16, 8)).to(device), drawn(8, 32).float()
    tj.torch.convert(model[0], "fp8", training=True)
    tj.torch.convert(model[1], "w4a16")
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    wanted = torch.autograd.grad(model(x).sum(), trained)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/store", world_size=1, rank=0)
    try:
        wrapped = nn.parallel.DistributedDataParallel(model)
        for _ in range(2):
            wrapped(x).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    for parameter, gradient in zip(trained, wanted, strict=True):
        assert torch.equal(parameter.grad, 2 * gradient)
