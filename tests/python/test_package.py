import subprocess
import sys


def test_importing_loads_no_array_library():
    script = "import sys, tensorjoule; print({'torch', 'cupy', 'jax', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
