import numpy as np
import pytest

from earwitness.base.errors import InputError
from earwitness.metrics import AsvRates, act_dcf, cllr, min_adcf, min_dcf, min_tdcf
from tests.metrics.trials import expand, from_asvspoof, gaussian, official_sweep, oracle

ASV = AsvRates(target_miss=0.02, nontarget_false_alarm=0.03, spoof_false_alarm=0.7)


def expanded(rules):
    return {name: expand(rule) for name, rule in rules.items()}


def test_costs_match_the_organisers_values(shared):
    values = oracle(shared)
    asv = AsvRates.from_scores(**expanded(values["asv"]["scores"]))
    assert [asv.target_miss, asv.nontarget_false_alarm, asv.spoof_false_alarm] == pytest.approx(
        [values["asv"][name] for name in ("p_miss", "p_fa", "p_fa_spoof")], abs=1e-9
    )
    for name, case in values["cm"].items():
        scores, is_spoof = from_asvspoof(expand(case["bonafide"]), expand(case["spoof"]))
        for metric in (min_dcf, act_dcf, cllr):
            expected = pytest.approx(case[metric.__name__], abs=1e-9)
            assert metric(scores, is_spoof=is_spoof) == expected, name
        for legacy, expected in ((True, case["min_tdcf_2019"]), (False, case["min_tdcf_2021"])):
            if expected is None:
                with pytest.raises(InputError, match="three or more distinct"):
                    min_tdcf(scores, is_spoof=is_spoof, asv=asv, legacy=legacy)
            else:
                found = min_tdcf(scores, is_spoof=is_spoof, asv=asv, legacy=legacy)
                assert found == pytest.approx(expected, abs=1e-9), name


def test_adcf_matches_the_organisers_values(shared):
    for name, case in oracle(shared)["sasv"].items():
        expected = pytest.approx(case["min_a_dcf"], abs=1e-9)
        assert min_adcf(**expanded(case["scores"])) == expected, name


def test_minima_equal_those_of_the_official_sweep_despite_ties():
    scores, is_spoof = gaussian(200, 700)
    scores = scores.round()
    miss, false_alarm, _ = official_sweep(scores, is_spoof)
    assert min_dcf(scores, is_spoof=is_spoof) == pytest.approx((1.9 * miss + false_alarm).min())
    floor = 0.9405 * 0.02 + 0.095 * 0.03
    least = ((0.9405 - floor) * miss + 0.35 * false_alarm).min()
    assert min_tdcf(scores, is_spoof=is_spoof, asv=ASV, legacy=True) == pytest.approx(least / 0.35)
    expected = (floor + least) / (floor + 0.35)
    assert min_tdcf(scores, is_spoof=is_spoof, asv=ASV) == pytest.approx(expected)


def test_a_score_on_the_bayes_threshold_is_accepted():
    assert act_dcf([np.log(1.9), 5], is_spoof=[False, True]) == 0
    assert act_dcf([-5, np.log(1.9)], is_spoof=[False, True]) == 1


def test_cllr_does_not_overflow():
    assert cllr([1e4, 1e4], is_spoof=[False, True]) == pytest.approx(1e4 / np.log(4))


def test_an_inverted_verifier_is_refused():
    asv = AsvRates.from_scores(target=[0, 1], nontarget=[5, 6], spoof=[3])
    with pytest.raises(InputError, match="higher for the target"):
        min_tdcf([0, 1, 2], is_spoof=[False, True, True], asv=asv)


def test_a_verifier_that_stops_every_spoof_has_no_legacy_cost():
    asv = AsvRates(target_miss=0.02, nontarget_false_alarm=0.02, spoof_false_alarm=0)
    with pytest.raises(InputError, match="rejects every spoof"):
        min_tdcf([0, 1, 2], is_spoof=[False, True, True], asv=asv, legacy=True)
