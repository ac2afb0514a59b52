import numpy as np
import pytest

from earwitness.base.errors import InputError
from earwitness.metrics import AsvRates, min_adcf, min_tdcf
from earwitness.results import score_file
from tests.metrics.trials import gaussian
from tests.results.files import PAIRS, TRIALS, faults, key_2019, key_2021, said, write


def eers(card, column):
    return {
        name: (each.trials, each.values["eer"]) for name, each in card.breakdowns[column].items()
    }


def test_an_attack_faces_all_bona_fide_trials_and_a_codec_only_its_own(tmp_path):
    card = score_file(
        write(tmp_path / "s", PAIRS), key=key_2021(tmp_path), phase="all", by=["trim"]
    )
    assert eers(card, "attack") == {"A07": (6, 0.375), "A08": (6, 0)}
    assert eers(card, "codec") == {"alaw": (2, 0), "gsm": (2, 1), "none": (4, 0)}
    assert eers(card, "trim") == {"notrim": (8, 0.25)}
    assert said(card, "pool several phases")


def test_a_condition_with_one_class_has_no_figures(tmp_path):
    rows = [("real", 1, "mp3"), ("fake", 0, "mp3"), ("fake", 2, "ogg")]
    path = write(tmp_path / "s", rows, header="label score codec")
    assert eers(score_file(path), "codec") == {"mp3": (2, 0), "ogg": (1, None)}
    with pytest.raises(InputError, match='no column "room"'):
        score_file(path, by=["room"])


def test_ties_at_the_threshold_show_both_rules(tmp_path):
    path = write(tmp_path / "s", [(*trial[:3], 1) for trial in TRIALS])
    card = score_file(path)
    assert card.figures.values["eer"] == 0.5
    assert said(card, "100.0000% with --official-ties")
    assert said(card, "between 0 and 1")
    assert not said(card, "inverted")
    assert score_file(path, official=True).figures.values["eer"] == 1


def test_thresholds_run_in_the_direction_of_the_file(tmp_path):
    path = write(tmp_path / "s", TRIALS)
    assert score_file(path).figures.values["eer_threshold"] == -1.25
    values = score_file(path, threshold=0.5).figures.values
    assert (values["tpr"], values["tnr"], values["accuracy"]) == (1, 0.75, 0.875)
    assert values["macro_f1"] == pytest.approx((8 / 9 + 6 / 7) / 2)


def test_an_inconclusive_verdict_is_wrong(tmp_path):
    rows = [("real", -1, "bonafide"), ("real", 0, "inconclusive"), ("fake", 1, "spoof")]
    card = score_file(write(tmp_path / "s", rows, header="label spoof_score verdict"))
    assert (card.figures.values["tpr"], card.figures.values["tnr"]) == (1, 0.5)
    assert said(card, '"inconclusive" count as wrong: 1')


def test_a_paired_test_uses_the_trials_that_both_files_score(tmp_path):
    scores, is_spoof = gaussian(300, 300)
    worse = scores + np.random.default_rng(1).normal(0, 1.5, 600)
    labels = np.where(is_spoof, "spoof", "bonafide")
    first = write(tmp_path / "a", zip(range(600), labels, -scores, strict=True))
    second = write(tmp_path / "b", list(enumerate(worse))[:0:-1])
    card = score_file(first, against=second, against_higher="spoof")
    assert (card.comparison.trials, faults(card)) == (599, {"missing": ["0"]})
    for difference in card.comparison.differences.values():
        assert difference.interval.low < difference.value < difference.interval.high < 0
        assert difference.p_value < 0.01


ASV = {"target": [5, 4, 3, 0.5], "nontarget": [1, -1, -2, -3], "spoof": [6, 2, -4]}


def test_2021_verifier_scores_are_read_with_their_key_and_phase(tmp_path):
    trials = [(key, score, "eval") for key, scores in ASV.items() for score in scores]
    trials += [("target", -9, "progress"), ("spoof", 9, "hidden_track")]
    rows = [
        (
            "S",
            f"U{row}",
            "alaw",
            "tx",
            "A07" if key == "spoof" else "bonafide",
            key,
            "notrim",
            phase,
        )
        for row, (key, _, phase) in enumerate(trials)
    ]
    write(tmp_path / "ASV/trial_metadata.txt", rows)
    scored = [("S", f"U{row}", score) for row, (_, score, _) in enumerate(trials)]
    options = {
        "key": key_2021(tmp_path),
        "asv_scores": write(tmp_path / "ASV/kaldi/score.txt", scored),
    }
    path = write(tmp_path / "s", PAIRS)
    card = score_file(path, **options)
    expected = min_tdcf(
        [-3.5, 1.25, -0.5, 2.5], is_spoof=[0, 0, 1, 1], asv=AsvRates.from_scores(**ASV)
    )
    assert (card.figures.values["min_tdcf"], card.faults) == (expected, [])
    write(options["asv_scores"], scored[::-1])
    with pytest.raises(InputError, match="row by row"):
        score_file(path, **options)


def test_verifier_scores_of_other_attacks_are_a_fault_and_decisions_have_no_tdcf(tmp_path):
    rows = [("A07", key, score) for key, scores in ASV.items() for score in scores]
    decisions = write(tmp_path / "s", [(name, int(score > 0)) for name, score in PAIRS])
    card = score_file(decisions, key=key_2019(tmp_path), asv_scores=write(tmp_path / "asv", rows))
    assert faults(card) == {"asv_mismatch": ["A08"]}
    assert card.figures.values["min_tdcf"] is None
    assert said(card, "three or more distinct scores")


@pytest.mark.parametrize("header", ["spk filename cm-label asv-label", None])
def test_track_2_joins_by_speaker_and_file(tmp_path, header):
    trials = [(key, f"E_{row}", x) for key, scores in ASV.items() for row, x in enumerate(scores)]
    middle = ["-"] if header else ["F", "-"]
    key = write(
        tmp_path / "key", [(who, file, *middle, who) for who, file, _ in trials], header=header
    )
    rows = [(who, file, "-", "-", score) for who, file, score in trials[::-1]]
    columns = "spk filename cm-score asv-score sasv-score"
    path = write(tmp_path / "s.tsv", rows, header=columns, separator="\t")
    card = score_file(path, key=key, against=path)
    assert card.figures.values == {"min_adcf": min_adcf(**ASV)}
    assert card.figures.counts == {"target": 4, "nontarget": 4, "spoof": 3}
    assert (card.comparison.differences["min_adcf"].p_value, card.faults) == (1, [])
    with pytest.raises(InputError, match="omit --threshold"):
        score_file(path, key=key, threshold=0)
