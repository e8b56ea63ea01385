"""convert(model, "auto"). Its search is tested on stated costs, and its measuring on a GPU."""

import itertools
import math
import random

import pytest
from closeness import relative_error

import tensorjoule as tj

torch = pytest.importorskip("torch")
pytest.importorskip("tensorjoule.torch")
nn, choosing = torch.nn, tj.torch._choosing

pytestmark = pytest.mark.filterwarnings("ignore:on the CPU")


class Net(nn.Module):
    """The output depends on `loud` far more than on `quiet`, and not on `idle`."""

    def __init__(self):
        super().__init__()
        self.loud, self.quiet, self.idle = (nn.Linear(128, 32, bias) for bias in (0, 1, 1))
        self.norm = nn.BatchNorm1d(32)

    def forward(self, x):
        return {"y": self.norm(self.loud(x) + self.quiet(x) / 20)}


class Verdict(list):
    """Stands in for a comparison, and for each of its rows."""

    trusted = True

    def __init__(self, verdict):
        self.verdict = verdict
        super().__init__([self, self])

    def ratio(self, quantity):
        return tj.Ratio(0.6, (0.55, 0.65), self.verdict)


@pytest.fixture
def auto(monkeypatch):
    model, x = Net(), torch.randn(16, 128)

    def savings(layer, twins, *rest):
        return {recipe: {"w4a16": 3, "w8a16": 2, "plain": -1}[recipe] for recipe in twins}

    def convert(verdict="cheaper", example=lambda: model(x), **options):
        def compare(contenders):
            before, after = (work()["y"] for work in contenders.values())
            assert not torch.equal(before, after)
            assert torch.equal(contenders["before"]()["y"], before)
            if verdict == "interrupted":
                contenders["after"]()
                raise KeyboardInterrupt
            return Verdict(verdict)

        monkeypatch.setattr(choosing, "compare", compare)
        recipes = ["plain", "w8a16", "w4a16"]
        return tj.torch.convert(model, "auto", example=example, recipes=recipes, **options)

    monkeypatch.setattr(choosing._layer_costs, "require_one_gpu", lambda layers: None)
    monkeypatch.setattr(choosing._layer_costs, "savings", savings)
    return convert, model, x


@pytest.mark.parametrize(("max_error", "loud"), [(0.02, "w8a16"), (0.5, "w4a16")])
def test_the_cheapest_choice_within_the_error_is_taken(auto, max_error, loud):
    convert, model, x = auto
    wanted = model.eval()(x)["y"]
    model.train()
    result = convert(max_error=max_error)
    assert model.training
    assert model.norm.num_batches_tracked == 0
    assert result.converted == {"loud": loud, "quiet": "w4a16"}
    assert result.left == {"idle": "the example never calls the layer"}
    assert result.error == pytest.approx(relative_error(model.eval()(x)["y"], wanted), rel=1e-3)
    assert result.error <= max_error
    assert "40.0% fewer joules (measured; 35.0% to 45.0%)" in str(result)


def test_without_a_saving_nothing_changes(auto):
    convert, model, _ = auto
    weight = model.loud.weight
    with pytest.warns(UserWarning, match="(?s)Nothing was changed.*whole example was not shown"):
        assert convert("inconclusive").ratio is None
    with pytest.warns(UserWarning, match="no recipe is cheaper"):
        assert convert(max_error=1e-5).converted == {}
    with pytest.raises(KeyboardInterrupt):
        convert("interrupted")
    assert type(model.loud) is type(model.quiet) is nn.Linear
    assert model.loud.weight is weight
    assert not model.loud._forward_hooks


def test_an_example_that_cannot_be_judged_is_refused(auto):
    convert, model, x = auto
    with pytest.raises(tj.BadInputError, match="returns no tensor"):
        convert(example=lambda: None)
    with pytest.raises(tj.BadInputError, match="two runs of the example differ"):
        convert(example=lambda: model(x.mul_(2)))


def test_distance():
    values, tokens = torch.tensor([3, 4, -math.inf]), torch.arange(4)
    assert choosing.distance([values + torch.tensor([0, 1, 0])], [values]) == pytest.approx(0.2)
    assert choosing.distance([values, tokens % 3], [values, tokens]) == 0.25
    assert choosing.distance([values * math.nan], [values]) == math.inf
    assert choosing.distance([tokens[:3]], [tokens]) == math.inf


def test_the_frontier_holds_the_cheapest_mix_for_each_error():
    draw = random.Random(1).random
    options = [[choosing.Mix(-draw(), draw()) for _ in range(3)] for _ in range(4)]
    mixes = choosing.frontier(options)
    for picks in itertools.product(*[[choosing.Mix(0, 0), *each] for each in options]):
        joules, error = (sum(pick[i] for pick in picks) for i in (0, 1))
        assert any(mix.joules <= joules + 1e-9 and mix[1] <= 1.05 * error for mix in mixes)


def test_a_model_bound_by_its_weights_is_measured_to_be_cheaper(whole_gpu):
    with torch.device("cuda"):
        model = nn.Sequential(*[nn.Linear(16384, 16384, dtype=torch.bfloat16) for _ in range(2)])
        x = torch.randn(4, 16384).bfloat16()
    wanted = model(x)
    options = {"recipes": ["w4a16", "w8a16"], "protocol": "quick"}
    result = tj.torch.convert(model, "auto", example=lambda: model(x), **options)
    print(result)
    assert result.converted == {"0": "w8a16", "1": "w8a16"}
    assert relative_error(model(x), wanted) <= 0.02
    assert result.ratio.interval[1] < 0.9
