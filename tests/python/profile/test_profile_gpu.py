"""Profiles on a GPU. All but the last look only at what is found, and so may share the card."""

import copy
import json
import subprocess
import sys

import pytest

import tensorjoule as tj

torch = pytest.importorskip("torch")
nn = torch.nn

pytestmark = [
    pytest.mark.usefixtures("gpu"),
    pytest.mark.filterwarnings("ignore::tensorjoule.UntrustedWarning"),
]


def profiled(step, seconds=6):
    where = tj.profile(step, seconds=seconds)
    print(where)
    for view in ("operator", "module", "kernel"):
        assert sum(part["joules"] for part in where.by(view)) == pytest.approx(where.joules)
    return where


def operators(where):
    return [part for part in where.to_dicts() if part["kind"] == "operator"]


def not_replayed(where):
    reasons = {part["name"]: part.get("not_replayed", "budget") for part in operators(where)}
    return {name: reason for name, reason in reasons.items() if "budget" not in reason}


def names(parts):
    return {part["name"] for part in parts}


def half(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def mlp():
    layers = nn.Linear(512, 2048), nn.GELU(), nn.Linear(2048, 512), nn.LayerNorm(512)
    return nn.Sequential(*layers).cuda().bfloat16()


def test_training_ends_as_ordinary_steps_leave_it(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    layers = nn.Conv2d(8, 32, 3), nn.BatchNorm2d(32), nn.ReLU(inplace=True), nn.Dropout(0.2)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 30 * 30, 16)).cuda()
    twin = copy.deepcopy(model)
    x, labels = torch.randn(64, 8, 32, 32, device="cuda"), torch.arange(64, device="cuda") % 16

    def training(model):
        optimiser = torch.optim.AdamW(model.parameters(), 1e-5)
        torch.manual_seed(1)

        def step():
            optimiser.zero_grad()
            with torch.autocast("cuda", torch.bfloat16):
                loss = nn.functional.cross_entropy(model(x), labels)
            loss.backward()
            optimiser.step()

        return step

    where = profiled(training(model))
    random_state = torch.cuda.get_rng_state()
    step = training(twin)
    for _ in range(where.row["steps_run"]):
        step()
    torch.testing.assert_close(model.state_dict(), twin.state_dict(), rtol=0, atol=0)
    assert torch.equal(random_state, torch.cuda.get_rng_state())
    assert not_replayed(where) == {}
    assert {"aten.convolution", "aten.convolution_backward"} <= names(operators(where))
    assert {"Sequential.0", "Sequential.1", "Sequential.5", "AdamW"} <= names(where.by("module"))


def test_generation_waits_for_the_host_and_is_told_to_use_a_graph(tiny_llama):
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
    model = tiny_llama(vocab_size=1024, **sizes).cuda().bfloat16().eval()
    prompt = torch.randint(1024, (1, 16), device="cuda")
    where = profiled(lambda: model.generate(prompt, min_new_tokens=4, max_new_tokens=4), 10)
    assert all(name.startswith("Memcpy HtoD") for name in not_replayed(where))  # torch.tensor's
    assert "LlamaForCausalLM.model.layers.1.mlp.up_proj" in names(where.by("module"))
    assert where.advice[0]["kind"] == "graph"


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
@pytest.mark.parametrize("trains", [False, True], ids=["inference", "training"])
def test_compiled_code_is_profiled_as_compiled(mode, trains):
    torch.compiler.reset()
    model, x = torch.compile(mlp(), mode=mode), half(4096, 512)

    def step():
        model.zero_grad()
        with torch.set_grad_enabled(trains):
            y = model(x)
        if trains:
            y.square().mean().backward()

    where = profiled(step)
    found = names(operators(where))
    assert any(name.startswith("triton_") for name in found)
    assert "aten.gelu" not in found
    assert not [name for name in not_replayed(where) if name.startswith(("triton", "aten"))]
    assert {"Sequential.0", "Sequential.2"} <= names(where.by("module"))
    step()


def test_operators_that_index_wait_or_copy_are_replayed_and_leave_graphs_usable():
    table, rows = half(4096, 256), torch.randint(4096, (1024,), device="cuda")
    host = torch.randn(1 << 18).pin_memory()

    def step():
        picked = table[rows].sort().values.cumsum(0)
        torch.zeros_like(table).index_add_(0, rows, picked)
        picked[picked > 0].unique().sum().item()
        torch.multinomial(picked.float().softmax(-1), 1).cpu()
        host.to("cuda", non_blocking=True).mul_(2)

    before = table.clone()
    where = profiled(step, 10)
    assert not_replayed(where) == {}
    assert {"aten.index", "aten.index_add_", "aten._to_copy"} <= names(operators(where))
    assert torch.equal(table, before)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        noise = torch.rand(64, device="cuda")
    graph.replay()
    assert 0 < noise.mean() < 1


def test_a_triton_kernel_is_replayed_and_a_graph_is_named():
    triton = pytest.importorskip("triton")
    tl = triton.language

    @triton.jit
    def count_up(pointer):
        places = pointer + tl.program_id(0) * 1024 + tl.arange(0, 1024)
        tl.store(places, tl.load(places) + 1)

    counts, x = torch.zeros(1 << 22, device="cuda", dtype=torch.int32), half(1 << 22)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x.sin()
    where = profiled(lambda: (count_up[(4096,)](counts), graph.replay()))
    assert names(operators(where)) == {"count_up", "CUDAGraph.replay"}
    assert list(not_replayed(where)) == ["CUDAGraph.replay"]
    assert any("CUDAGraph.replay" in note for note in where.notes)
    assert (counts == where.row["steps_run"]).all()


def test_products_tell_their_cores_and_what_would_be_cheaper(tmp_path):
    good, ragged, wide = half(2048, 2048), half(4095, 4095), half(2048, 2048).float()
    where = profiled(lambda: (good @ good, ragged @ ragged, wide @ wide))
    parts = {part["format"] + part["shapes"][4:9]: part for part in operators(where)}
    assert parts["bf16[2048"]["tensor_cores"]
    assert not parts["fp32[2048"]["tensor_cores"]
    assert parts["bf16[2048"]["macs"] == 2048**3
    assert {"alignment", "format"} <= {change["kind"] for change in where.advice}
    where.trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["name"] for event in events].count("aten.mm") == 3


def test_the_command_profiles_a_script_as_it_is(tmp_path):
    script, record = tmp_path / "train.py", tmp_path / "train.json"
    script.write_text(
        "import torch\n"
        "model = torch.nn.Linear(1024, 1024).cuda()\n"
        "optimiser = torch.optim.SGD(model.parameters(), 1e-3)\n"
        "while True:\n"
        "    optimiser.zero_grad()\n"
        "    model(torch.randn(1024, 1024).cuda()).square().mean().backward()\n"
        "    optimiser.step()\n"
    )
    options = ["--seconds", "6", "--stop", "--save", record, script]
    subprocess.run([sys.executable, "-m", "tensorjoule.profile", *options], check=True, timeout=90)
    parts = json.loads(record.read_text())["rows"][0]["parts"]
    assert {"aten.addmm", "aten.mm", "aten._foreach_add_"} <= names(parts)


def test_the_parts_explain_the_step(whole_gpu):
    model, x = mlp(), half(65536, 512)
    where = profiled(torch.no_grad()(lambda: model(x)), 8)
    assert abs(where.unexplained_share) < 0.05
