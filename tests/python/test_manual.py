"""The README's examples run, and the manual's links lead somewhere."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
PAGES = sorted(
    page for where in ("", "docs/**/", "tests/**/") for page in ROOT.glob(f"{where}*.md")
)
CODE = ("bench", "cli", "cmake", "examples", "include", "python", "src", "tests", "tools")
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SMALL_RECORD = {
    "schema": 1,
    "environment": {"gpu": "Synthetic GPU"},
    "rows": [{"evidence": "measured", "workload": "run", "seconds": 1, "joules": 100}],
}


def readme_examples():
    blocks = [body for kind, body in FENCED.findall(text_of(README)) if kind == "sh"]
    return re.findall(r"^(?:build/)?tensorjoule .*", "".join(blocks), re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return FENCED.sub("", text_of(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^a-z0-9_ -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_has_examples_that_need_no_gpu():
    assert any("no GPU" in line for line in readme_examples())


@pytest.mark.parametrize("line", readme_examples(), ids=lambda line: line.split("#")[0].strip())
def test_a_readme_example_runs_or_lacks_only_a_gpu(line, program, tmp_path):
    (tmp_path / "build").symlink_to(program.parent)
    (tmp_path / "results").symlink_to(ROOT / "results")
    for record in ("baseline.json", "new.json"):
        (tmp_path / record).write_text(json.dumps(SMALL_RECORD))
    for name in re.findall(r"\./(\w+)", line):
        (tmp_path / name).symlink_to(program)
    environment = {"CUDA_VISIBLE_DEVICES": "", "PATH": f"{program.parent}:{os.environ['PATH']}"}
    result = subprocess.run(
        line, shell=True, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode in ({0} if "no GPU" in line else {0, 3}), result.stderr
    assert result.stdout or result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_every_page_is_in_the_index():
    index = ROOT / "docs" / "README.md"
    listed = {index.parent / name for name in re.findall(r"\]\(([^)#]+)", text_of(index))}
    assert set(index.parent.glob("**/*.md")) - listed == {index}


def test_the_pages_that_the_code_names_exist():
    files = [ROOT / "Makefile", ROOT / "pyproject.toml"]
    files += (path for folder in CODE for path in ROOT.glob(f"{folder}/**/*"))
    missing = [
        f"{file}: {page.decode()}"
        for file in files
        if file.is_file() and file.suffix != ".pyc"
        for page in re.findall(rb"(?<![\w/])docs/[\w/-]+\.md", file.read_bytes())
        if not (ROOT / page.decode()).exists()
    ]
    assert missing == []
