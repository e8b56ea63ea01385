"""Whole profiles of a pretended GPU, on which the true cost of every kernel is known."""

import json
import subprocess
import sys
import time

import pytest
from stand_in import IDLE_WATTS

import tensorjoule as tj

torch = pytest.importorskip("torch")

from pretend import Burner, burn, pretending  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::tensorjoule.UntrustedWarning")


def by_name(parts):
    return {part["name"]: part for part in parts}


@pytest.fixture(scope="module")
def where(board):
    """Of 100 ms: 8 J and 4 J in two modules of equal time, 3 J that no operator launches, a gap."""
    model = torch.nn.Sequential(Burner(400, 20), Burner(200, 20))

    def step():
        model(torch.ones(4))
        burn(150, 0.02, "<b>stray</b>")
        time.sleep(0.04)

    with pretending(aten=False):
        return tj.profile(step, label="demo", per={"tokens": 4})


def test_joules_go_where_they_were_spent_and_not_by_time(where):
    modules = by_name(where.by("module"))
    assert modules["Sequential.0"]["net_joules"] == pytest.approx(8, rel=0.1)
    assert modules["Sequential.1"]["net_joules"] == pytest.approx(4, rel=0.1)
    assert modules["Sequential.0"]["evidence"] == "measured"
    assert by_name(where.by("module", depth=0))["Sequential"]["calls"] == 2
    assert by_name(where.by("type"))["pretend.burn"]["net_joules"] == pytest.approx(12, rel=0.1)
    assert by_name(where.by("kernel"))["burn_400"]["seconds"] == pytest.approx(0.02)


@pytest.mark.parametrize("view", ["operator", "type", "module", "kernel"])
def test_every_view_adds_up_with_its_idle_and_unexplained_rows(where, view):
    parts = where.by(view)
    assert [part["kind"] for part in parts[-3:]] == ["operator", "idle", "unexplained"]
    for key in ("seconds", "joules", "net_joules"):
        assert sum(part[key] for part in parts) == pytest.approx(where.row[key])
    assert parts[-2]["seconds"] == pytest.approx(where.seconds - 0.06)
    assert parts[-2]["joules"] == pytest.approx(IDLE_WATTS * parts[-2]["seconds"], rel=0.1)


def test_what_cannot_be_replayed_is_named(where):
    stray = by_name(where.to_dicts())["<b>stray</b>"]
    assert (stray["evidence"], stray["calls"]) == ("modelled", 1)
    assert "no operator launched it" in stray["not_replayed"]
    assert any("<b>stray</b>" in note for note in where.notes)


def test_the_table_ends_with_advice_that_is_marked_as_modelled(where):
    text = str(where)
    assert text.index("pretend.burn") < text.index("(unexplained)") < text.index("(modelled):")
    assert (where.advice[0]["kind"], where.advice[0]["evidence"]) == ("graph", "modelled")
    assert where.advice[0]["saved_seconds"] == pytest.approx(where.seconds - 0.06, rel=0.01)


def test_it_is_a_measurement_too_and_shows_its_page_in_a_notebook(where):
    assert where.per("tokens", "net_joules") == pytest.approx(15 / 4, rel=0.1)
    assert "Where the joules go" in where._repr_html_()


def test_pandas_takes_the_rows(where):
    frame = pytest.importorskip("pandas").DataFrame(where.to_dicts())
    assert {"kind", "name", "calls", "seconds", "joules", "net_joules"} <= set(frame)
    assert frame["share"].sum() == pytest.approx(1)


def test_check_gates_the_record(where, program, tmp_path):
    before, after = tmp_path / "before.json", tmp_path / "after.json"
    where.save(before)
    record = json.loads(before.read_text())
    row = record["rows"][0]
    for key in ("joules", "net_joules"):
        row[key] *= 3
        row[f"{key}_interval"] = [0.999 * row[key], 1.001 * row[key]]
    for trial in row["trials"]:
        trial["joules"] *= 3
    after.write_text(json.dumps(record))
    check = subprocess.run([program, "check", before, after], capture_output=True, text=True)
    assert (check.returncode, "demo" in check.stdout) == (1, True)


def test_the_page_has_a_flame_chart_and_keeps_names_as_text(where, tmp_path):
    where.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "Where the joules go: demo" in page
    assert "<title>Sequential: " in page
    assert "&lt;b&gt;stray" in page
    assert "<b>stray" not in page


def test_the_trace_has_spans_and_a_power_track(where, tmp_path):
    where.trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    spans = by_name(event for event in events if event["ph"] == "X")
    assert {"Sequential", "pretend.burn", "burn_400"} <= set(spans)
    power = {e["ts"]: e["args"]["watts"] for e in events if e["name"].endswith("(modelled)")}
    assert power[spans["burn_400"]["ts"]] == pytest.approx(IDLE_WATTS + 400, rel=0.1)
    with pytest.raises(tj.BadInputError, match="cannot write"):
        where.trace(tmp_path / "missing" / "trace.json")


def test_parts_are_not_scaled_to_fit(board, capsys):
    """This step draws power that no kernel accounts for."""
    layer, x = Burner(300, 20), torch.ones(4)

    def step():
        layer(x)
        burn(300, 0.02, traced=False)

    with pretending(aten=False):
        where = tj.profile(step, seconds=3, progress=True)
    assert where.to_dicts()[0]["net_joules"] == pytest.approx(6, rel=0.1)
    assert where.unexplained_share == pytest.approx(0.5, abs=0.1)
    assert any("remainder is large" in note for note in where.notes)
    shown = capsys.readouterr().err
    assert shown.index("measuring the whole step") < shown.index("replaying")


def test_a_step_near_idle_has_an_idle_window_after_each_trial(board):
    layer = Burner(20, 20)
    with pretending(aten=False):
        where = tj.profile(lambda: layer(torch.ones(4)))
    assert len(where.row["idle_windows"]) == len(where.row["trials"]) + 1
    assert where.net_joules == pytest.approx(0.4, rel=0.25)


def test_many_operators_share_replays_to_keep_the_budget(board):
    layers = torch.nn.Sequential(*(Burner(100 + watts, 2) for watts in range(40)))
    with pretending(aten=False):
        where = tj.profile(lambda: layers(torch.ones(4)), seconds=4)
    assert len(where.to_dicts()) == 42
    assert len(where.row["replays"]) < 10
    assert where.row["profile_seconds"] < 8  # each alone would take 14 s
    assert any("in groups" in note for note in where.notes)


def test_without_a_trace_the_replays_give_the_times(board):
    layer = Burner(300, 1)
    with pretending(aten=False, traces=False):
        where = tj.profile(lambda: layer(torch.ones(4)), seconds=3)
    assert where.to_dicts()[0]["net_joules"] == pytest.approx(0.3, rel=0.2)
    assert where.to_dicts()[0]["seconds"] >= 0.001
    assert any("holds no kernels" in note for note in where.notes)
    with pytest.raises(tj.BadInputError, match="no trace"):
        where.trace("unwritten.json")


def test_a_step_that_leaves_the_gpu_alone_is_refused(board):
    with pretending(aten=False), pytest.raises(tj.BadInputError, match="ran nothing"):
        tj.profile(lambda: time.sleep(0.01))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"step": 3}, "cannot be called"),
        ({"seconds": 0}, "from 3 to 3600"),
        ({"seconds": float("nan")}, "seconds"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_bad_arguments_name_their_cause(arguments, cause):
    with pytest.raises(tj.BadInputError, match=cause):
        tj.profile(**{"step": print} | arguments)


def test_bad_views_name_their_cause(where):
    with pytest.raises(tj.BadInputError, match="module"):
        where.by("layer")
    with pytest.raises(tj.BadInputError, match="depth"):
        where.by("kernel", depth=1)


def test_the_name_alone_does_not_import_pytorch():
    code = "import sys, tensorjoule as tj; tj.profile; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
