import ctypes

import pytest
import stand_in

import tensorjoule as tj


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Lets the meter read the stand-in NVML, which the pretended GPU's kernels draw power from."""
    if not stand_in.LIBRARY.exists() or tj.gpu_available():
        pytest.skip("needs the stand-in NVML of a build tree, and no real one")
    ctypes.CDLL(str(stand_in.LIBRARY))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STAND_IN_NVML", "period=0.02")
        patch.setenv("STAND_IN_LOADS", str(tmp_path_factory.mktemp("board") / "loads"))
        yield
