import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import stand_in

import tensorjoule as tj

os.environ["TENSORJOULE_OFFLINE"] = "1"
# JAX would otherwise take most of the GPU's memory from the libraries tested beside it.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_itemcollected(item):
    """tools/test-gpu finds its tests by these marks."""
    for name in {"gpu", "whole_gpu"}.intersection(item.fixturenames):
        item.add_marker(name)


@pytest.fixture(autouse=True)
def seeded():
    """PyTorch draws a new seed in each process, and every new layer takes its weights from it."""
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(1)


@pytest.fixture
def gpu():
    if not tj.gpu_available():
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def whole_gpu(gpu):
    """For a test that measures, beside which nothing else may run."""


@pytest.fixture
def torch(gpu):
    torch = pytest.importorskip("torch")
    torch.manual_seed(1)  # `seeded` came first, perhaps before the import
    return torch


@pytest.fixture
def cupy(gpu):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["torch", "cupy", "jax.numpy"])
def transfer(request, gpu):
    """Functions that take a NumPy array to one library's GPU memory, and back."""
    library = pytest.importorskip(request.param)
    if request.param == "torch":
        return lambda x: library.from_numpy(x).cuda(), lambda x: x.cpu().numpy()
    return library.asarray, library.asnumpy if request.param == "cupy" else np.asarray


@pytest.fixture
def load(tmp_path, monkeypatch):
    """A function that makes the stand-in board draw `watts` over idle, and sleeps meanwhile."""
    stand_in.plug_in(monkeypatch, tmp_path)

    def draw(watts, seconds=0.02, wait=True):
        stand_in.draw(watts, seconds)
        time.sleep(seconds if wait else 0)

    return draw


@pytest.fixture
def small_integers():
    """Values whose products and sums every format holds exactly, so results can be compared."""
    random = np.random.default_rng(1)
    return lambda dtype, *shape: random.integers(-2, 3, shape).astype(dtype)


@pytest.fixture
def tiny_llama():
    """Makes a language model with random weights. Keywords change its LlamaConfig."""
    transformers = pytest.importorskip("transformers")
    sizes = {"vocab_size": 64, "hidden_size": 16, "intermediate_size": 32}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2}
    return lambda **own: transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes | own))


@pytest.fixture(scope="session")
def program():
    """The command line: the one built beside the package, or else the one on the PATH."""
    found = shutil.which("tensorjoule", path=Path(tj.__file__).parents[2])
    found = found or shutil.which("tensorjoule")
    if not found:
        pytest.skip("needs the tensorjoule program")
    return Path(found).absolute()
