import subprocess
import sys

import pytest


def test_importing_loads_no_array_library():
    script = "import sys, tensorjoule; print({'torch', 'cupy', 'jax', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_the_part_for_pytorch_is_imported_on_first_use():
    pytest.importorskip("torch")
    script = "import tensorjoule as tj; print(tj.torch.convert.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "convert\n"
