import io

import pytest

import tensorjoule as tj


def test_counts_are_exact_python_integers():
    plan = tj.grid.gemm(8192)
    assert (plan.steps, plan.tiles) == (118953083721334, "256x128")
    assert plan.joules == pytest.approx(0.118953, abs=5e-7)
    assert tj.grid.mlp(batch=64).steps == 73034299138466
    assert tj.grid.gemm(2**30, "naive").reads == 4 * 2**90 - 2**60


def test_a_plan_emits_the_program_that_it_prices(tmp_path):
    plan = tj.grid.gemm((3, 4, 5), "nested")
    path = tmp_path / "product.ir"
    plan.save(path)
    text = plan.program()
    for program in (path, text, text.encode("utf-16"), io.StringIO(text)):
        score = tj.grid.score(program, verify="3x4x5")
        assert score.verdict
        assert (score.steps, score.lower_bound_steps) == (plan.steps, plan.lower_bound_steps)
    assert sum(ring.distance * ring.reads for ring in score.by_distance) == plan.steps
    assert tj.grid.gemm(16, tiles="8x4").steps == 73602


def test_a_wrong_product_has_a_false_verdict():
    verdict = tj.grid.score("1,2;add 1,2;1", verify=1).verdict
    assert not verdict
    assert "C[0,0]" in verdict.problem


def test_programs_run_on_integers_of_any_size():
    times = "1,2;mul 3,1,2;3"
    assert tj.grid.score(times, inputs=[10**4400, -7]).outputs == [-7 * 10**4400]
    assert tj.grid.score(times, inputs=[-20, 7], cells="int8").outputs == [116]


def test_optimize_gives_a_cheaper_equivalent():
    naive = tj.grid.gemm(3, "naive")
    better = tj.grid.optimize(naive.program(), rounds=20)
    assert better.steps < better.before.steps == naive.steps
    score = tj.grid.score(better.program, verify=3)
    assert score.verdict
    assert score.steps == better.steps


def test_errors_name_their_cause(tmp_path):
    path = tmp_path / "bad.ir"
    path.write_text("1\nadd 1,2\n1")
    with pytest.raises(tj.BadInputError, match=r"bad\.ir, line 2: cell 2"):
        tj.grid.score(path)
    with pytest.raises(tj.BadInputError, match="pathlib"):
        tj.grid.score(str(path))
    for read in (tj.grid.score, tj.grid.optimize):
        with pytest.raises(tj.BadInputError, match=r"No such file.*absent\.ir") as caught:
            read(tmp_path / "absent.ir")
        assert isinstance(caught.value, FileNotFoundError)  # as the release raised
        with pytest.raises(tj.BadInputError, match="directory"):
            read(tmp_path)
    with pytest.raises(tj.BadInputError, match="not a size"):
        tj.grid.gemm(-4)
    with path.open("a") as unreadable, pytest.raises(io.UnsupportedOperation):
        tj.grid.score(unreadable)
