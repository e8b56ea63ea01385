"""The train command on a GPU, against PyTorch, which also has to load what it saves."""

import itertools
import json
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

WIDTHS = (784, 250, 100, 10)
BATCH = 256
RATES = {"sgd": 0.05, "adam": 0.001}
AUTOCAST = {"fp32": None, "tf32": None, "bf16": torch.bfloat16, "fp16": torch.float16}

pytestmark = pytest.mark.usefixtures("gpu")


def network(weights=None):
    layers = []
    for inputs, outputs in itertools.pairwise(WIDTHS):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.ReLU()]
    model = torch.nn.Sequential(*layers[:-1])
    if weights:
        model.load_state_dict(safetensors.load_file(weights))
    return model


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """One batch of examples, so that an epoch is a step, and weights to start from."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    for split in ("train", "test"):
        labels = random.integers(WIDTHS[-1], size=BATCH)
        images = random.normal(size=(BATCH, WIDTHS[0])).astype(np.float32)
        images[np.arange(BATCH), labels] += 8
        np.save(f"x_{split}.npy", images)
        np.save(f"y_{split}.npy", labels)
    safetensors.save_file(network().state_dict(), "start.safetensors")
    return tmp_path


@pytest.fixture
def train_command(program, folder):
    fixed = ["train", "--data", ".", "--model", "start.safetensors", "--no-meter", "--json"]
    return lambda *options: [program, *fixed, *map(str, options)]


def rows_of(command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout)["rows"]


def torch_steps(precision, optimiser, steps):
    """The weights afterwards, and the last loss."""
    dtype = torch.float64 if precision == "fp64" else torch.float32
    model = network("start.safetensors").to("cuda", dtype)
    images = torch.from_numpy(np.load("x_train.npy")).to("cuda", dtype)
    labels = torch.from_numpy(np.load("y_train.npy")).cuda()
    if optimiser == "sgd":
        update = torch.optim.SGD(model.parameters(), RATES["sgd"], momentum=0.9)
    else:
        update = torch.optim.Adam(model.parameters(), RATES["adam"])
    scaler = torch.amp.GradScaler(enabled=precision == "fp16")
    torch.set_float32_matmul_precision("high" if precision == "tf32" else "highest")
    for _ in range(steps):
        update.zero_grad()
        with torch.autocast("cuda", AUTOCAST.get(precision), bool(AUTOCAST.get(precision))):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(update)
        scaler.update()
    return model.cpu().state_dict(), loss.item()


def worst_error(weights, exact):
    """Of any tensor, relative to how far the steps should have moved it."""
    start = safetensors.load_file("start.safetensors")
    return max(
        ((weights[name] - exact[name]).norm() / (exact[name] - start[name]).norm()).item()
        for name in exact
    )


@pytest.mark.parametrize("optimiser", RATES)
@pytest.mark.parametrize("steps", [1, 3])
def test_steps_are_as_near_to_fp64_as_pytorchs(train_command, optimiser, steps):
    options = ["--precision", ",".join(AUTOCAST), "--optimiser", optimiser, "--decay", 1]
    rows = rows_of(train_command(*options, "--epochs", steps, "--save", "net.safetensors"))
    exact, exact_loss = torch_steps("fp64", optimiser, steps)
    for precision, row in zip(AUTOCAST, rows, strict=True):
        ours = worst_error(network(f"net-{precision}.safetensors").state_dict(), exact)
        theirs = worst_error(torch_steps(precision, optimiser, steps)[0], exact)
        print(f"{steps} of {optimiser} in {precision}: ours {ours:.2e}, PyTorch's {theirs:.2e}")
        assert ours < 1.25 * theirs, precision
        assert row["loss"] == pytest.approx(exact_loss, rel=1e-5 if precision == "fp32" else 2e-3)


def test_a_killed_run_resumes_to_the_same_bits(train_command):
    options = ["--batch", 16, "--growth-interval", 50, "--epochs", 150, "--no-int8"]
    [whole] = rows_of(train_command(*options, "--save", "whole", "--save-every", 150))

    command = train_command(*options, "--save", "cut", "--resume")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
        while not Path("cut").exists() and run.poll() is None:
            time.sleep(0.002)
        run.kill()
    notes = safetensors.load_file("cut.checkpoint")["notes"].numpy().tobytes()
    assert 0 < len(json.loads(notes)["history"]) < 150

    [resumed] = rows_of([*command, "--save-every", "150"])
    assert Path("cut").read_bytes() == Path("whole").read_bytes()
    assert resumed["scale_history"] == whole["scale_history"] != []
    assert [e["loss"] for e in resumed["history"]] == [e["loss"] for e in whole["history"]]


def test_mlp_runs_the_int8_network_at_the_reported_accuracy(train_command, program):
    [row] = rows_of(train_command("--batch", 32, "--epochs", 10, "--save-int8", "int8"))
    mlp = [program, "mlp", "--model", "int8", "--data", "x_test.npy", "--impl", "own"]
    done = subprocess.run([*mlp, "--batch", "all", "--quick", "--json"], capture_output=True)
    [measured] = json.loads(done.stdout)["rows"]
    assert measured["accuracy"] == row["int8_test_accuracy"] > 0.5
    assert row["int8_test_accuracy"] == pytest.approx(row["test_accuracy"], abs=0.03)


@pytest.mark.parametrize("batch", [16, BATCH])
def test_a_diverging_run_says_so_and_saves_nothing(train_command, batch):
    [row] = rows_of(train_command("--batch", batch, "--rate", 1e6, "--save", "net"), status=1)
    assert row["stopped"] == "diverged"
    assert "--rate" in row["warnings"][0]
    assert not Path("net").exists()
