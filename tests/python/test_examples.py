"""The examples, on tiny models on the CPU and a stand-in board."""

import functools
import re
import runpy
from pathlib import Path

import pytest
from stand_in import BOARD

import tensorjoule as tj

torch = pytest.importorskip("torch")

EXAMPLES = Path(__file__).parents[2] / "examples"
BRIEFLY = {"gpu": BOARD, "protocol": "quick", "trials": 2, "seconds": 0.05}

pytestmark = pytest.mark.filterwarnings("ignore::tensorjoule.UntrustedWarning")


@pytest.mark.filterwarnings("ignore:.*emulat")
def test_the_loop_compares_the_model_with_a_converted_copy(load, tiny_llama, monkeypatch, capsys):
    model = tiny_llama().model.bfloat16()
    monkeypatch.setattr(tj, "profile", lambda step: step().shape)
    monkeypatch.setattr(tj, "compare", functools.partial(tj.compare, **BRIEFLY))
    saving = runpy.run_path(str(EXAMPLES / "cheaper_model.py"))["saving"]
    contest = saving(model, torch.randint(8, (1, 4)), "fp8")
    assert [side.label for side in contest] == ["bf16", "fp8"]
    assert float(re.search(r"moved by ([\d.]+)%", capsys.readouterr().out)[1]) > 0


def test_the_tokens_of_prefill_and_of_decode_are_counted(load, tiny_llama, monkeypatch):
    example = runpy.run_path(str(EXAMPLES / "tokens" / "prefill_decode.py"))
    model, cached = tiny_llama(num_hidden_layers=1), set()

    def draw_a_joule_a_token(_module, arguments, result):
        cached.add(result.past_key_values.get_seq_length())
        load(100 * arguments[0].numel(), seconds=0.01)

    model.register_forward_hook(draw_a_joule_a_token)
    monkeypatch.setattr(tj, "measure", functools.partial(tj.measure, gpu=BOARD, protocol="quick"))
    for cost in example["token_costs"](model, batch=2, prompt=4, generate=2):
        assert cost.per("tokens", "net_joules") == pytest.approx(1, rel=0.2)
    assert cached == {4, 5, 6}


def test_the_training_loop_logs_and_counts_its_samples(load, monkeypatch, capsys):
    pytest.importorskip("timm")
    model = torch.nn.Linear(4, 2)
    model.register_forward_hook(lambda *_: load(200, seconds=0.01))
    monkeypatch.setattr(tj, "track", functools.partial(tj.track, gpu=BOARD))
    train = runpy.run_path(str(EXAMPLES / "tracked_training.py"))["train"]
    run = train(model, torch.randn(8, 4), torch.randint(2, (8,)), steps=100)
    assert run.total("step").counts == {"samples": 800}
    assert "step 100: " in capsys.readouterr().out
