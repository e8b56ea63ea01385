import pytest
import stand_in


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    """Lets the meter read the stand-in NVML, which the pretended GPU's kernels draw power from."""
    with pytest.MonkeyPatch.context() as patch:
        stand_in.plug_in(patch, tmp_path_factory.mktemp("board"))
        yield
