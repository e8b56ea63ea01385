from pathlib import Path

import pytest


@pytest.fixture
def nvcc():
    """The option that gives another CMake project the CUDA compiler of this build."""
    cache = Path(__file__).parents[2] / "build" / "CMakeCache.txt"
    for line in cache.read_text().splitlines():
        if line.startswith("CMAKE_CUDA_COMPILER:"):
            return f"-D{line}"
    pytest.skip("needs a build with CUDA")
