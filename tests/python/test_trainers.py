"""The callbacks under the real trainers, and a real torchrun, on the stand-in board or a GPU."""

import csv
import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest
from stand_in import BOARD, BUILD, IDLE_WATTS

import tensorjoule as tj

os.environ.setdefault("KERAS_BACKEND", "torch")
torch = pytest.importorskip("torch")

pytestmark = pytest.mark.filterwarnings("ignore")


class Board(NamedTuple):
    uuid: str | None
    work: object  # a step's
    watts: object


@pytest.fixture(params=["stand-in", pytest.param("gpu", marks=pytest.mark.gpu)])
def board(request):
    if request.param == "gpu":
        request.getfixturevalue("gpu")

        def work():
            torch.cuda._sleep(50_000_000)
            torch.cuda.synchronize()

        return Board(None, work, pytest.approx(530, abs=500))
    # It draws the same all through, so a step's joules follow from its time.
    load = request.getfixturevalue("load")
    load(200, 600, wait=False)
    return Board(BOARD, lambda: load(0), pytest.approx(200 + IDLE_WATTS, rel=0.03))


def key_of(figure, run, board):
    """On a GPU that other tests share, the steps may be too uneven to measure."""
    modelled = board.uuid is None and run.total("step").evidence == "modelled"
    return f"energy/{'modelled_' * modelled}{figure}"


def expect_steps(logged, run, count, board):
    steps = run.total("step")
    assert (steps.count, steps.watts) == (count, board.watts)
    for figure, wanted in (("joules_per_step", steps.joules / count), ("watts", steps.watts)):
        assert float(logged[key_of(figure, run, board)]) == pytest.approx(wanted, rel=1e-4)
    assert float(logged["energy/run_joules"]) == pytest.approx(run.total().joules, rel=1e-4)


def rows_in(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_lightning_logs_through_its_logger(board, tmp_path):
    pl = pytest.importorskip("lightning.pytorch")
    from tensorjoule.torch.lightning import EnergyCallback

    class Model(pl.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 1)

        def training_step(self, batch):
            board.work()
            return self.layer(batch).square().mean()

        validation_step = training_step

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    energy = EnergyCallback(gpu=board.uuid)
    trainer = pl.Trainer(
        max_epochs=2,
        devices=1,
        callbacks=[energy],
        logger=pl.loggers.CSVLogger(tmp_path, name="", version=""),
        log_every_n_steps=10,
        enable_checkpointing=False,
        enable_progress_bar=False,
    )
    data = torch.randn(100, 4)
    trainer.fit(Model(), *(torch.utils.data.DataLoader(part, 8) for part in (data, data[:16])))
    *during, last = rows_in(tmp_path / "metrics.csv")
    assert during[-1]["step"] == "19"
    expect_steps(last, energy.run, 26, board)
    assert energy.run.total("step").counts == {"samples": 200}
    assert energy.run.total("validation").count == 2
    assert float(last[key_of("joules_per_sample", energy.run, board)]) == pytest.approx(
        energy.run.total("step").per("samples"), rel=1e-4
    )


def test_lightnings_counts_must_have_names():
    pytest.importorskip("lightning.pytorch")
    from tensorjoule.torch.lightning import EnergyCallback

    with pytest.raises(tj.BadInputError, match="must be a dict"):
        EnergyCallback(counts=len).on_train_batch_start(None, None, torch.ones(3), 0)


def test_hugging_face_logs_through_its_reporters(board, tiny_llama, tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    from tensorjoule.torch.huggingface import EnergyCallback

    reported = []

    class Reporter(transformers.TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            reported.append(dict(logs))

    monkeypatch.setitem(
        transformers.integrations.integration_utils.INTEGRATION_TO_CALLBACK, "wandb", Reporter
    )
    model = tiny_llama()
    model.register_forward_hook(lambda *_: board.work())
    texts = [{"input_ids": row, "labels": row} for row in torch.randint(32, (50, 8))]
    arguments = transformers.TrainingArguments(
        tmp_path,
        num_train_epochs=2,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        logging_steps=4,
        eval_strategy="epoch",
        include_num_input_tokens_seen="all",
        report_to="wandb",
        disable_tqdm=True,
    )
    energy = EnergyCallback(gpu=board.uuid)
    trainer = transformers.Trainer(
        model, arguments, train_dataset=texts, eval_dataset=texts[:4], callbacks=[energy]
    )
    trainer.train()
    expect_steps(reported[-1], energy.run, 14, board)
    assert energy.run.total("step").counts == {"samples": 100, "tokens": 800}
    assert "energy/joules_per_token" in [logs for logs in reported if "loss" in logs][-1]
    watts = key_of("watts", energy.run, board)
    assert trainer.state.log_history[-1][watts] == reported[-1][watts]


def test_keras_logs_through_its_history_and_its_loggers(board, tmp_path):
    keras = pytest.importorskip("keras")
    from tensorjoule.keras import EnergyCallback

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    energy = EnergyCallback(gpu=board.uuid)
    slowly = keras.callbacks.LambdaCallback(on_train_batch_end=lambda *_, **__: board.work())
    logger = keras.callbacks.CSVLogger(tmp_path / "log.csv")
    x = torch.randn(100, 4).numpy()
    history = model.fit(
        x, x[:, 0], 8, 2, verbose=0, validation_split=0.2, callbacks=[energy, slowly, logger]
    )
    expect_steps(rows_in(tmp_path / "log.csv")[-1], energy.run, 20, board)
    assert len(history.history["energy/watts"]) == 2
    assert energy.run.total("validation").count == 2


RANK = """
import json, os, time, torch.distributed, tensorjoule as tj
from tensorjoule._training import Training

torch.distributed.init_process_group("gloo")
board = f"GPU-{int(os.environ['RANK']) // 2}abc0000-0000-0000-0000-000000000000"
torch.distributed.barrier()
training = Training(board, None)
training.start()
for _ in range(20):
    training.begin()
    training.count(samples=8)
    time.sleep(0.05)
    torch.distributed.barrier()
training.stop()
metrics, job = training.metrics(), training.run.gather()
training.run.save("run.json")
if torch.distributed.get_rank() == 0:
    job.save("job.json")
    print(json.dumps(metrics))
torch.distributed.destroy_process_group()  # or Gloo's threads may abort the exit
"""


def test_under_torchrun_each_board_counts_once(load, program, tmp_path, monkeypatch):
    monkeypatch.setenv("STAND_IN_NVML", "period=0.02 gpus=2")
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    load(200, 600, wait=False)  # the first board, which two of the three ranks share
    (tmp_path / "rank.py").write_text(RANK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=3"]
    here = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    printed = subprocess.check_output([*torchrun, *here, "rank.py"], cwd=tmp_path, timeout=280)
    watts = 200 + 2 * IDLE_WATTS

    job = tj.Totals(json.loads((tmp_path / "job.json").read_text()))
    steps = job.total("step")
    assert (steps.count, steps.counts, steps.row["boards"]) == (20, {"samples": 480}, 2)
    assert [total.watts for total in job] == pytest.approx([watts, watts], rel=0.05)
    metrics = json.loads(printed.splitlines()[-1])
    assert metrics["energy/watts"] == pytest.approx(watts, rel=0.05)
    assert metrics["energy/joules_per_sample"] == pytest.approx(steps.per("samples"), rel=0.05)

    ranks = sorted(tmp_path.glob("run.rank*.json"))
    assert len(ranks) == 3
    subprocess.run([program, "report", "--from", *ranks], cwd=tmp_path, check=True)
    merged = json.loads((tmp_path / "report" / "report.json").read_text())
    assert [row["joules"] for row in merged["rows"] if row.get("label") == "step"] == [
        pytest.approx(steps.row["joules"])
    ]
