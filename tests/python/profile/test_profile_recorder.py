"""Recording and replaying real steps, on the CPU and without the meter."""

import copy

import pytest

torch = pytest.importorskip("torch")

from pretend import PretendDevice, recorded  # noqa: E402
from torch import nn  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402

from tensorjoule.torch.profiling.pieces import prepare  # noqa: E402
from tensorjoule.torch.profiling.snapshot import Room, Snapshot  # noqa: E402


def replay(calls):
    """Gives the reason for each operator that cannot be replayed."""
    device, reasons = PretendDevice(), {}
    with device.replaying():
        for operator in dict.fromkeys(call.operator for call in calls):
            if operator.run is None:
                reasons[operator.name] = operator.not_replayed
            else:
                prepare(operator, 5e-6, device)
    return reasons


def places(calls, name, *, backward=False):
    chosen = (call for call in calls if call.operator.backward == backward)
    return [call.module for call in chosen if call.operator.name == name]


def test_gaps_between_replayed_calls_are_not_counted_as_their_time(monkeypatch):
    x, device, rests = torch.ones(4), PretendDevice(), []
    [call] = recorded(lambda: x * 2)
    call.kernels = [("mul", 1e-5)]
    rest = device.rest
    monkeypatch.setattr(device, "rest", lambda seconds: [rests.append(seconds), rest(seconds)])
    with device.replaying():
        piece = prepare(call.operator, 4e-5, device, gap=1e-3)
        rests.clear()
        piece.launch()
    assert rests == [1e-3] * 4
    assert piece.call_seconds == pytest.approx(1e-5)
    assert piece.seconds - piece.gap_seconds == pytest.approx(4e-5)


def test_recording_and_replaying_leave_the_state_of_ordinary_steps():
    def trained(run):
        torch.manual_seed(0)
        layers = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(inplace=True), nn.Dropout(0.5)
        model, own = nn.Sequential(*layers), torch.Generator().manual_seed(1)
        optimiser = torch.optim.AdamW(model.parameters(), foreach=True)

        def step():
            optimiser.zero_grad()
            with torch.autocast("cpu"):
                loss = model(torch.randn(2, 3, 8, 8, generator=own)).float().mean()
            loss.backward()
            optimiser.step()

        step()
        run(step)
        step()
        states = torch.get_rng_state(), own.get_state()
        return model.state_dict(), optimiser.state_dict()["state"], states

    def profiled(step):
        assert replay(recorded(step)) == {}

    torch.testing.assert_close(trained(profiled), trained(lambda step: step()), rtol=0, atol=0)


def test_operators_that_write_in_place_are_replayed_on_copies():
    @torch.library.custom_op("test_profile::bump", mutates_args=["x"])
    def bump(x: torch.Tensor) -> None:
        x.add_(1)

    table, rows = torch.zeros(8, 4), torch.tensor([1, 1, 5])

    def step():
        bump(table)
        table[::2].t().mul_(2)
        table.index_add_(0, rows, table[rows])
        torch.add(table[0], table.sum().item(), out=table[7])

    calls = recorded(step)
    after = table.clone()
    assert replay(calls) == {}
    assert torch.equal(table, after)
    assert calls[0].operator.name == "test_profile.bump"
    assert calls[1].operator.name == "aten.mul_"  # and not the addition inside `bump`


def test_a_snapshot_keeps_strides_alignment_and_overlap():
    base = torch.arange(1000.0)
    tensors = base[3:103].view(10, 10).t(), base[50:60], base[900:].expand(2, 100)
    snapshot = Snapshot((tensors, {"alpha": 2}), Room(0, 1e6))
    copies, keywords = snapshot.arguments(snapshot.fetched())
    torch.testing.assert_close(copies, tensors, check_stride=True)
    assert (keywords, copies[0].data_ptr() % 16) == ({"alpha": 2}, 12)
    copies[1].zero_()
    assert (copies[0][7, 4], base[50]) == (0, 50)


def test_what_cannot_be_copied_says_why():
    sparse, large = torch.eye(4).to_sparse(), torch.ones(1 << 16)
    reasons = replay(recorded(lambda: (sparse * 2, large.sin(), large[:4].cos()), room=1e4))
    assert reasons == {
        "aten.mul": "its tensors are not dense",
        "aten.sin": "there is no room for a copy of its inputs",
    }


def test_function_transforms_are_recorded():
    layer, x = nn.Linear(4, 4), torch.ones(2, 4)
    gradients = torch.vmap(torch.func.grad(lambda row: layer(row).sum()))
    calls = recorded(lambda: (gradients(x), torch.func.jvp(layer, (x,), (x,))))
    assert "Linear" in places(calls, "aten.addmm")


@pytest.mark.parametrize("reentrant", [None, False, True])
def test_the_backward_pass_belongs_to_the_modules_of_the_forward(reentrant):
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.first = nn.Linear(4, 4)
            self.block = nn.Sequential(nn.Tanh(), nn.Linear(4, 4), nn.Sigmoid())

        def forward(self, x):
            if reentrant is None:
                return self.block(self.first(x))
            return checkpoint(self.block, self.first(x), use_reentrant=reentrant)

    net = Net()
    optimiser = torch.optim.SGD(net.parameters())
    calls = recorded(lambda: optimiser.step(lambda: net(torch.ones(2, 4)).sum().backward()))
    assert places(calls, "aten.mm", backward=True) == ["Net.block.1", "Net.block.1", "Net.first"]
    assert places(calls, "aten.tanh_backward", backward=True) == ["Net.block.0"]
    assert places(calls, "aten.tanh", backward=True) == ["Net.block.0"] * (reentrant is not None)
    assert set(places(calls, "aten.add_")) == {"SGD"}


def test_compiled_code_stays_compiled_and_its_products_find_their_modules():
    runs = []

    def backend(graph, _inputs):
        return lambda *inputs: (runs.append(1), graph(*inputs))[1]

    model = torch.compile(nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)), backend=backend)
    model(torch.ones(2, 4))
    with torch.compiler.set_stance("fail_on_recompile"):
        calls = recorded(lambda: model(torch.ones(2, 4)))
    assert (len(runs), places(calls, "aten.addmm")) == (2, ["Sequential.0", "Sequential.1"])


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_generation_is_replayed_whole(tiny_llama, mode):
    model, prompt = tiny_llama().eval(), torch.arange(3, 9)[None]
    weights = copy.deepcopy(model.state_dict())
    lengths = {"min_new_tokens": 3, "max_new_tokens": 3}
    calls = recorded(mode()(lambda: model.generate(prompt, do_sample=True, **lengths)))
    assert replay(calls) == {}
    torch.testing.assert_close(model.state_dict(), weights, rtol=0, atol=0)
    assert places(calls, "aten.mm").count("LlamaForCausalLM.model.layers.1.mlp.up_proj") == 3
    assert places(calls, "aten.multinomial") == ["LlamaForCausalLM"] * 3


def test_products_count_their_arithmetic_and_gathers_only_the_rows_they_read():
    convolution, x = nn.Conv2d(6, 8, 3, groups=2), torch.ones(2, 6, 7, 7, requires_grad=True)
    q, table = torch.ones(2, 3, 16, 8), torch.ones(1000, 4)

    def step():
        convolution(x).sum().backward()
        nn.functional.scaled_dot_product_attention(q, q, q)
        torch.ones(5, 6) @ torch.ones(6, 8)
        nn.functional.embedding(torch.arange(3), table)

    calls = recorded(step)
    products = [call.operator.product for call in calls if call.operator.product]
    forward = 2 * 8 * 5 * 5 * (3 * 3 * 3)
    assert [each.macs for each in products] == [forward, 2 * forward, 2 * 6 * 16 * 16 * 8, 240]
    assert products[-1].ragged == (6,)
    assert calls[-1].size == 2 * (3 * 4 * 4) + 3 * 8
