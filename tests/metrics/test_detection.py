import numpy as np
import pytest

from earwitness.base.errors import InputError
from earwitness.metrics import auc, eer, eer_threshold
from tests.metrics.trials import expand, from_asvspoof, gaussian, official_sweep, oracle


def small_sets(*, decimals):
    rng = np.random.default_rng(1)
    for seed in range(300):
        scores, is_spoof = gaussian(*rng.integers(1, 13, 2), separation=rng.normal(), seed=seed)
        yield scores.round(decimals), is_spoof


def test_official_rule_matches_the_organisers_values(shared):
    for name, case in oracle(shared)["cm"].items():
        scores, is_spoof = from_asvspoof(expand(case["bonafide"]), expand(case["spoof"]))
        found = [f(scores, is_spoof=is_spoof, official=True) for f in (eer, eer_threshold)]
        assert found == pytest.approx([case["eer"], -case["eer_threshold"]], abs=1e-9), name


@pytest.mark.parametrize(("official", "decimals"), [(True, 0), (True, 1), (True, 15), (False, 15)])
def test_equals_the_trial_by_trial_sweep_to_the_last_bit(official, decimals):
    for scores, is_spoof in small_sets(decimals=decimals):
        miss, false_alarm, thresholds = official_sweep(scores, is_spoof)
        k = abs(miss - false_alarm).argmin()
        assert eer(scores, is_spoof=is_spoof, official=official) == (miss[k] + false_alarm[k]) / 2
        assert eer_threshold(scores, is_spoof=is_spoof, official=official) == thresholds[k]


@pytest.mark.parametrize(("bonafide", "spoof"), [(10, 10), (1, 1), (3, 8), (700, 1)])
def test_constant_scores_are_chance(bonafide, spoof):
    scores, is_spoof = from_asvspoof([1] * bonafide, [1] * spoof)
    assert eer(scores, is_spoof=is_spoof) == pytest.approx(0.5, abs=1e-12)
    assert eer(scores, is_spoof=is_spoof, official=True) == 1
    assert auc(scores, is_spoof=is_spoof) == 0.5


def test_hard_answers_follow_the_roc_line_in_any_order():
    scores, is_spoof = from_asvspoof([1] * 8 + [0] * 2, [1] * 4 + [0] * 6)
    for seed in range(5):
        order = np.random.default_rng(seed).permutation(20)
        assert eer(scores[order], is_spoof=is_spoof[order]) == pytest.approx(1 / 3)
        assert eer(scores[order], is_spoof=is_spoof[order], official=True) == pytest.approx(0.4)


def test_threshold_is_the_best_that_can_be_set_when_scores_tie():
    def gap(threshold):
        return abs((scores[~is_spoof] >= threshold).mean() - (scores[is_spoof] < threshold).mean())

    for scores, is_spoof in small_sets(decimals=0):
        best = min(map(gap, [*scores, np.inf]))
        assert gap(eer_threshold(scores, is_spoof=is_spoof)) == pytest.approx(best)


def test_huge_scores_keep_a_threshold_above_them():
    assert eer_threshold([1e30, 1e30], is_spoof=[False, True]) > 1e30


def test_auc_counts_ordered_pairs():
    for scores, is_spoof in small_sets(decimals=0):
        signs = np.sign(scores[is_spoof, None] - scores[~is_spoof])
        assert auc(scores, is_spoof=is_spoof) == pytest.approx((signs.mean() + 1) / 2)


@pytest.mark.parametrize(
    ("scores", "is_spoof", "message"),
    [
        ([], [], "one or more numbers"),
        ([0, np.nan], [False, True], r"spoof_scores\[1\] is nan"),
        (["a", "b"], [False, True], "must be numbers"),
        ([0, 1], [True, True], "all 2 trials are spoof"),
        ([0, 1], [True], "2 scores"),
        ([0, 1], ["bonafide", "spoof"], "True and False"),
        ([0, 1], [-1, 1], "True and False"),
    ],
)
def test_bad_trials_are_refused(scores, is_spoof, message):
    with pytest.raises(InputError, match=message):
        eer(scores, is_spoof=is_spoof)
