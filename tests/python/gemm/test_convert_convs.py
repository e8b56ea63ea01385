"""tensorjoule.torch.convert on convolutions: what it fuses, and what it must not."""

import copy
import pickle

import pytest
from closeness import assert_near, exact

import tensorjoule as tj

torch = pytest.importorskip("torch")
pytest.importorskip("tensorjoule.torch")
nn, F = torch.nn, torch.nn.functional


class Block(nn.Module):
    """Its forward is `steps(self, x)`."""

    def __init__(self, steps):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8)
        self.side = nn.Sequential(nn.Conv2d(8, 8, 1, bias=False), nn.BatchNorm2d(8, affine=False))
        self.relu, self.steps, self.flag, self.kept = nn.ReLU(inplace=True), steps, False, []
        self._calls, self._weights = 0, [1]

    def forward(self, x):
        return self.steps(self, x)


def residual(self, x):
    y = self.norm(self.conv(x))
    y += self.side(x) if self.flag else x
    return self.relu(y)


def projected(self, x):
    y = self.norm(self.conv(x))
    y += self.side(x)
    return F.relu(y)


def read_twice(self, x):
    y = self.conv(x)
    return self.norm(y) + y


def relu_first(self, x):
    return self.norm(self.relu(self.conv(x))) + x


def into_the_input(self, x):
    x += self.norm(self.conv(x))
    return x.relu()


def broadcast(self, x):
    means = x.mean((2, 3), keepdim=True)
    return (self.norm(self.conv(x)) + means).relu()


def asks_its_type(self, x):
    y = self.norm(self.conv(x if isinstance(x, torch.Tensor) else -x))
    return y.reshape(y.size(0), -1)


def asks_its_data(self, x):
    y = self.norm(self.conv(x))
    return y if y.sum() > 0 else -y


def keeps_state(self, x):
    self.kept.append(y := self.conv(x))
    return self.norm(y)


def warms_up(self, x):
    y = self.norm(self.conv(x))
    self._calls += 1
    return y


def overwrites_before_a_child(self, x):
    x += x
    return self.norm(self.norm(self.conv(x)))


def trained(model, device):
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            for tensor in (*module.parameters(), module.running_mean, module.running_var):
                nn.init.uniform_(tensor, 0.5, 1.5)
    return model.to(device, torch.float16).eval()


def assert_same(model, original, x, share=2**-7):
    own, other = x.clone(), exact(x)
    with torch.no_grad():
        assert_near(model(own), copy.deepcopy(original).cpu().double()(other), share)
    assert_near(own, other)  # some forwards write to their input


@pytest.fixture
def kernels(monkeypatch):
    """For each convolution that runs: whether it has a residual, and whether ReLU."""
    layers, seen = tj.torch._conv_layers, []
    run = layers.conv_of_tensors

    def noting(tensors, options):
        seen.append((tensors[-1] is not None, options.relu))
        return run(tensors, options)

    monkeypatch.setattr(layers, "conv_of_tensors", noting)
    return seen


@pytest.fixture
def converted(device, drawn):
    def make(steps):
        original = trained(Block(steps), device)
        model = copy.deepcopy(original)
        result = tj.torch.convert(model, "plain")
        return model, original, drawn(2, 8, 6, 6, dtype=torch.float16), result

    return make


@pytest.mark.parametrize(
    ("steps", "folds", "calls"),
    [
        (residual, True, [(True, True)]),
        (projected, True, [(False, False), (True, True)]),
        (read_twice, False, [(False, False)]),
        (relu_first, False, [(False, True)]),
        (into_the_input, True, [(False, False)]),
        (broadcast, True, [(False, False)]),
        (asks_its_type, True, [(False, False)]),
        (asks_its_data, False, [(False, False)]),
        (keeps_state, False, [(False, False)]),
        (warms_up, False, [(False, False)]),
        (overwrites_before_a_child, False, [(False, False)]),
    ],
)
def test_only_what_is_safe_is_fused(converted, kernels, steps, folds, calls):
    model, original, x, result = converted(steps)
    assert result.converted == {"conv": "plain", "side.0": "plain"}
    assert ("norm" in result.folded, model.kept) == (folds, [])
    assert_same(model, original, x)
    assert kernels == calls


def test_later_changes_to_the_model_are_honoured(converted):
    model, original, x, _ = converted(residual)
    other = trained(Block(residual), x.device).state_dict()
    for change in (
        lambda m: None,
        lambda m: m.load_state_dict(other),
        lambda m: m.norm.running_var.mul_(3),
        lambda m: (m.train()(x.clone()), m.eval()),
        lambda m: setattr(m, "flag", True),
        lambda m: (setattr(m, "flag", False), setattr(m, "relu", nn.Tanh())),
    ):
        with torch.no_grad():
            change(model), change(original)
        assert_same(model, original, x)


def test_private_settings_and_lists_are_watched(converted):
    model, original, x, result = converted(lambda m, x: m.norm(m.conv(x)) * m._weights[0])
    assert "norm" in result.folded
    model._weights[0] = original._weights[0] = 2
    assert_same(model, original, x)


def test_a_sum_in_place_keeps_its_dtype():
    model, x = Block(residual).eval(), torch.randn(2, 8, 6, 6)
    tj.torch.convert(model, "plain")
    with torch.no_grad(), torch.autocast("cpu"):
        assert model(x).dtype == torch.bfloat16


def test_a_hook_sees_what_it_always_saw(converted):
    model, original, x, _ = converted(residual)
    seen = []
    model.conv.register_forward_hook(lambda layer, given, y: seen.append(y.clone()))
    assert_same(model, original, x)
    assert_near(seen[0], original.conv(x))


def test_copies_keep_their_keys_and_their_fusions(converted, kernels):
    model, original, x, _ = converted(residual)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert isinstance(twin, Block)
        torch.testing.assert_close(twin.state_dict(), original.state_dict(), rtol=0, atol=0)
        assert_same(twin, original, x)
    assert kernels == [(True, True)] * 2


def test_gradients_reach_what_was_folded(converted):
    model, original, x, _ = converted(projected)
    original = original.cpu().double()
    model(x).sum().backward()
    original(exact(x)).sum().backward()
    for own, other in zip(model.parameters(), original.parameters(), strict=True):
        assert_near(own.grad, other.grad, 0.05)


def test_it_compiles_whole_and_stays_fused(converted):
    model, original, x, _ = converted(projected)
    graphs = []
    compiled = torch.compile(model, backend=lambda g, _: graphs.append(g) or g, fullgraph=True)
    assert_same(compiled, original, x)
    assert graphs[0].code.count("torch.ops.tensorjoule.conv2d") == 2
    assert "batch_norm" not in graphs[0].code
    assert "relu" not in graphs[0].code


def test_a_model_that_calls_view_gets_pytorchs_layout():
    class Flat(nn.Sequential):
        def forward(self, x):
            return self.flat(self[0](x))

        def flat(self, y):
            return y.view(len(y), -1)

    model, x = Flat(nn.Conv2d(3, 4, 3)).eval(), torch.randn(2, 3, 7, 7)[..., 1:6, 1:6]
    wanted = model(x)
    with pytest.warns(UserWarning, match="Flat.flat calls view"):
        tj.torch.convert(model, "plain")
    assert_near(model(x), wanted)


@pytest.mark.parametrize("flatten", [True, False])
def test_patches_that_become_tokens_are_not_copied_for_a_later_view(flatten, recwarn):
    class Viewer(nn.Sequential):
        def forward(self, x):
            return self[0](x).view(len(x), -1)

    stem = pytest.importorskip("timm.layers").PatchEmbed(8, 4, embed_dim=8, flatten=flatten)
    model, x = Viewer(stem).eval(), torch.randn(2, 3, 8, 8)
    wanted = stem(x).reshape(len(x), -1)
    tj.torch.convert(model, "plain")
    assert any("calls view" in str(each.message) for each in recwarn) != flatten
    assert stem.proj(x).is_contiguous(memory_format=torch.channels_last) == flatten
    assert_near(model(x), wanted)


def test_each_convolution_left_alone_has_its_reason():
    reasons = {
        "grouped": nn.Conv2d(8, 8, 3, groups=8),
        "reflect": nn.Conv2d(8, 8, 3, padding_mode="reflect"),
        "same": nn.Conv2d(8, 8, 2, padding="same"),
        "float64": nn.Conv2d(8, 8, 3).double(),
        "parametrised": nn.utils.parametrizations.weight_norm(nn.Conv2d(8, 8, 3)),
    }
    model = nn.ModuleDict({**reasons, "sound": nn.Conv2d(8, 8, 3), "head": nn.Linear(128, 8)})
    assert "inference" in tj.torch.convert(copy.deepcopy(model), "fp8", training=True).left["sound"]
    pruned = tj.torch.convert(copy.deepcopy(model), "fp8", sparse=True, prune=True)
    assert "no sparse kernel" in pruned.left["sound"]
    result = tj.torch.convert(model, "fp8")
    assert result.converted == {"head": "fp8", "sound": "plain"}
    assert all(name in result.left[name] for name in reasons)


@pytest.mark.filterwarnings("ignore:Nothing was changed")
@pytest.mark.parametrize("verdict", ["cheaper", "same"])
def test_auto_keeps_convolutions_only_if_they_are_cheaper(monkeypatch, kernels, verdict):
    class Verdict(list):
        trusted = True

        def ratio(self, quantity):
            return tj.Ratio(0.6, (0.55, 0.65), verdict)

    choosing, model, x = tj.torch._choosing, Block(residual).eval(), torch.randn(2, 8, 6, 6)
    monkeypatch.setattr(choosing, "compare", lambda works: Verdict([Verdict()] * 2))
    monkeypatch.setattr(choosing._layer_costs, "require_one_gpu", lambda layers: None)
    result = tj.torch.convert(model, "auto", example=lambda: model(x))
    kernels.clear()
    model(x)
    kept = verdict == "cheaper"
    assert ("conv" in result.converted, "conv" in result.left) == (kept, not kept)
    assert kernels == [(True, True)] * kept


def test_a_resnet_becomes_convolutions_and_pools(torch, kernels):
    original = trained(pytest.importorskip("torchvision.models").resnet18(), "cuda")
    model, x = copy.deepcopy(original), torch.randn(4, 3, 96, 96).to("cuda", torch.float16) / 100
    assert len(tj.torch.convert(model, "plain").folded) == 20
    assert_same(model, original, x, 0.02)
    assert [sum(column) for column in zip(*kernels, strict=True)] == [8, 17]
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        with torch.cuda.graph(graph):
            y = model(x)
        graph.replay()
        assert torch.equal(y, model(x))
