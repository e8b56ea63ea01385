"""Installs what `make all` built, as users would, and tries it from another folder."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"


def run(*command, cwd, status=0):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(autouse=True)
def nothing_to_lean_on(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("TENSORJOULE_OFFLINE", "1")
    monkeypatch.delenv("PYTHONPATH", raising=False)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    first = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", first, cwd=first)
    return first.rename(first.with_name("moved préfixe"))


def expect_a_report(program, folder):
    run(program, "report", cwd=folder)
    assert "H100" in (folder / "report" / "report.html").read_text(encoding="utf-8")


def test_the_installed_program_writes_a_report(prefix, tmp_path):
    expect_a_report(prefix / "bin" / "tensorjoule", tmp_path)


def test_the_program_needs_only_the_runtimes(prefix):
    lines = run("readelf", "--dynamic", "bin/tensorjoule", cwd=prefix).splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in lines if "(NEEDED)" in line}
    runtimes = {"libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libgcc_s"}
    assert "libc" in needed
    assert {name for name in needed if not name.startswith("ld-linux")} <= runtimes


def test_the_package_does_not_name_the_checkout(prefix):
    files = list(prefix.rglob("*.cmake"))
    assert files
    assert [file.name for file in files if f"{ROOT}/" in file.read_text()] == []


def test_an_outside_project_builds_and_starts_without_a_gpu(prefix, nvcc, tmp_path):
    shutil.copytree(ROOT / "examples" / "own_kernel", tmp_path, dirs_exist_ok=True)
    run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix}", nvcc, cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert "GPU" in run("build/own_kernel", cwd=tmp_path, status=3)


@pytest.fixture
def borrowed_build():
    """A wheel reuses the objects that are built already; scikit-build-core rewrites the cache."""
    cache = BUILD / "CMakeCache.txt"
    settings = cache.read_bytes()
    yield BUILD
    cache.write_bytes(settings)
    (BUILD / "python" / "tensorjoule" / "_native.abi3.so").unlink(missing_ok=True)


def expect_the_program_and_the_package(wheel, *pip_options):
    folder = wheel.parent
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "--no-compile", *pip_options, wheel, cwd=folder)
    expect_a_report("venv/bin/tensorjoule", folder)
    script = "import tensorjoule as tj; print(tj.grid.gemm(16).steps)"
    assert run("venv/bin/python", "-c", script, cwd=folder) == "73602\n"


def test_make_wheel_serves_other_machines_and_pythons(borrowed_build, tmp_path):
    run("make", "wheel", f"WHEEL_BUILD={borrowed_build}", f"WHEEL_DIR={tmp_path}", cwd=ROOT)
    [wheel] = tmp_path.glob("*.whl")
    assert "-cp310-abi3-manylinux_" in wheel.name
    assert wheel.stat().st_size < 60e6
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        assert {"_native.abi3.so", "_native.pyi", "py.typed"} <= {Path(n).name for n in names}
        assert any(name.endswith(".dist-info/licenses/NOTICES") for name in names)
        assert [name for name in names if f"{ROOT}/.tools".encode() in archive.read(name)] == []
    expect_the_program_and_the_package(wheel)


def test_an_install_from_source_needs_no_other_package(borrowed_build, tmp_path):
    options = ["--no-deps", "--no-build-isolation", f"--config-settings=build-dir={borrowed_build}"]
    run(sys.executable, "-m", "pip", "wheel", *options, ROOT, cwd=tmp_path)
    [wheel] = tmp_path.glob("*.whl")
    expect_the_program_and_the_package(wheel, "--no-index")
