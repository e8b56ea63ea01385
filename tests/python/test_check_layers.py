import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "tools" / "check_layers.py"


@pytest.mark.parametrize(
    ("file", "included", "verdict"),
    [
        ("src/study/a.cpp", '"meter/ticks.hpp"', "follow the layers"),
        ("src/study/gpu/a.cpp", "<cuda_runtime.h>", "follow the layers"),
        ("src/report/a.cpp", '"meter/ticks.hpp"', "report may not use meter"),
        ("src/grid/a.cpp", '"../meter/ticks.hpp"', "grid may not use meter"),
        ("src/meter/a.cpp", "<tensorjoule/gemm.hpp>", "meter may not use gemm"),
        ("src/plan/a.cpp", "<cuda_runtime.h>", "only GPU code"),
        ("include/tensorjoule/meter.hpp", '"meter/ticks.hpp"', "is private"),
        ("src/extra/a.cpp", "<vector>", "belongs to no layer"),
    ],
)
def test_an_include_gets_its_verdict(tmp_path, file, included, verdict):
    files = {
        "src/meter/ticks.hpp": "",
        "include/tensorjoule/gemm.hpp": "",
        file: f"#include {included}\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    result = subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)
    assert verdict in result.stdout
    assert (result.returncode == 0) == (verdict == "follow the layers")
