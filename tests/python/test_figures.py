"""tools/figures, on a copy of the manual and its records."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def figures(tmp_path, program):
    for folder in ("bench", "docs", "results", "tools/figures"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "README.md", tmp_path)

    def run(*flags):
        command = [sys.executable, "-m", "tools.figures", "--program", program, *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run


def change_fp16(folder, **keys):
    path = folder / "results" / "h100.json"
    record = json.loads(path.read_bytes())
    for row in record["rows"]:
        if (row["workload"], row.get("format"), row.get("impl")) == ("gemm", "fp16", "own"):
            row.update(keys)
    path.write_text(json.dumps(record))


def test_a_changed_record_fails_the_check_until_the_pages_are_rewritten(figures, tmp_path):
    change_fp16(tmp_path, seconds=0.0009996)
    stale = figures("--check")
    assert (stale.returncode, "make figures" in stale.stdout) == (1, True)
    assert (tmp_path / "README.md").read_bytes() == (ROOT / "README.md").read_bytes()
    assert (figures().returncode, figures("--check").returncode) == (0, 0)
    assert "| 8192³, FP16 | H100 | 1.00 ms, " in (tmp_path / "README.md").read_text("utf-8")


def test_an_untrusted_row_is_never_a_headline(figures, tmp_path):
    change_fp16(tmp_path, trusted=False)
    result = figures()
    assert (result.returncode, "no sound measured row" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("<!-- end -->", "", "no page has a region for saving"),
        ("## Limits", "<!-- figure: saving -->", "lacks its <!-- end -->"),
        ("## Limits", "<!-- figure: other --><!-- end -->", "other: no function"),
    ],
)
def test_a_broken_region_is_named(figures, tmp_path, old, new, complaint):
    readme = tmp_path / "README.md"
    readme.write_text(readme.read_text("utf-8").replace(old, new, 1), "utf-8")
    result = figures()
    assert (result.returncode, complaint in result.stderr) == (2, True)
