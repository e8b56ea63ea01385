"""The checkout as part of a project that has enabled CUDA itself. Configuring shows the flags."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PARENT = """
cmake_minimum_required(VERSION 3.22)
project(parent LANGUAGES CXX CUDA)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_SEPARABLE_COMPILATION ON)
add_subdirectory("{root}" tensorjoule)
add_library(own own.cu)
"""


def architectures(command):
    return set(re.findall(r"arch=compute_(\w+)", command))


def test_kernels_keep_their_own_settings_and_the_parent_keeps_its(nvcc, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PARENT.format(root=ROOT))
    (tmp_path / "own.cu").touch()

    def configure(*options):
        subprocess.run(["cmake", "-GNinja", "-Bbuild", nvcc, *options], cwd=tmp_path, check=True)
        entries = json.loads((tmp_path / "build" / "compile_commands.json").read_text())
        commands = {entry["file"]: entry["command"] for entry in entries}
        kernels = [own for file, own in commands.items() if re.search(r"/src/.*\.cu$", file)]
        assert {found for own in kernels for found in re.findall(r"-std=(\S+)", own)} == {"c++20"}
        assert not any(re.search(r" -(dc|rdc=true) ", own) for own in kernels)
        return commands[str(ROOT / "src/gemm/sm80/mma_sync.cu")], commands[str(tmp_path / "own.cu")]

    ours, theirs = configure()
    assert architectures(ours) == {"80", "90"}
    [default] = architectures(theirs)
    assert int(default) < 80

    ours, theirs = configure("-DCMAKE_CUDA_ARCHITECTURES=75;86")
    assert (architectures(ours), architectures(theirs)) == ({"86"}, {"75", "86"})
    ours, _ = configure("-DCMAKE_CUDA_ARCHITECTURES=all-major")
    assert min(map(int, architectures(ours))) == 80
