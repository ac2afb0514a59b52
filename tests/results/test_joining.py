import pytest

from earwitness.base.errors import InputError
from earwitness.results import score_file
from tests.results.files import PAIRS, TRIALS, faults, key_2019, key_2021, said, write


def test_the_order_of_the_rows_does_not_matter(tmp_path):
    key = key_2019(tmp_path)
    first, second = (
        score_file(write(tmp_path / "s", rows), key=key) for rows in (PAIRS, PAIRS[::-1])
    )
    assert first == second


@pytest.mark.parametrize(
    ("rows", "kind", "name", "trials"),
    [
        (PAIRS[1:], "missing", "LA_E_1", 7),
        ([*PAIRS, ("LA_E_9", 1)], "extra", "LA_E_9", 8),
        ([*PAIRS, PAIRS[0]], "duplicate", "LA_E_1", 8),
        ([*PAIRS, ("LA_E_1.flac", 0)], "conflict", "LA_E_1", 7),
        ([("LA_E_1", "nan"), *PAIRS[1:]], "non_finite", "LA_E_1", 7),
        ([("LA_E_1", 1.7e308), *PAIRS[1:]], "non_finite", "LA_E_1", 7),
        ([("LA_E_1", "-inf"), *PAIRS[1:]], "non_finite", "LA_E_1", 7),
        ([("LA_E_1", "-", "spoof", 3.5), *TRIALS[1:]], "label_mismatch", "LA_E_1", 8),
        ([*TRIALS[:-1], ("LA_E_8", "A19", "spoof", -4)], "attack_mismatch", "LA_E_8", 8),
    ],
)
def test_each_fault_is_named(tmp_path, rows, kind, name, trials):
    card = score_file(write(tmp_path / "s", rows), key=key_2019(tmp_path))
    [fault] = card.faults
    assert (fault.kind, fault.ids[0], card.figures.trials) == (kind, name, trials)
    assert name in fault.message


def test_a_file_that_is_its_own_key_is_checked_too(tmp_path):
    card = score_file(write(tmp_path / "s", [*TRIALS, ("LA_E_1", "-", "spoof", 3.5)]))
    assert faults(card) == {"label_mismatch": ["LA_E_1"], "duplicate": ["LA_E_1"]}
    assert "line 9" in card.faults[0].message


def test_a_clip_without_a_label_is_left_out(tmp_path):
    rows = [(name, "" if name == "LA_E_1" else label) for name, _, label, _ in TRIALS]
    key = write(tmp_path / "key.csv", rows, header="file_id label", separator=",")
    card = score_file(write(tmp_path / "s", PAIRS), key=key)
    assert (faults(card), card.figures.trials) == ({"unlabelled": ["LA_E_1"]}, 7)


def test_a_key_of_other_trials_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"no id in .*other.* is in the key \(LA_E_1"):
        score_file(write(tmp_path / "s", [("other", 1)]), key=key_2019(tmp_path))


def test_2021_counts_the_eval_phase_unless_told_otherwise(tmp_path):
    path, key = write(tmp_path / "s", PAIRS), key_2021(tmp_path)
    card = score_file(path, key=key)
    assert (card.figures.trials, card.figures.values["eer"], card.faults) == (4, 0.5, [])
    assert said(card, "phase eval")
    assert said(card, "other partitions or phases: 4")
    assert score_file(path, key=key, phase="progress").figures.values["eer"] == 0
    assert score_file(path, key=key, phase="all").figures.trials == 8


@pytest.fixture
def two_partitions(tmp_path):
    rows = [
        (f"{partition}/{name}.wav", label, partition)
        for partition in ("dev", "eval")
        for name, label in (("a", "real"), ("b", "fake"), ("c", "fake"))
    ]
    return write(tmp_path / "key.tsv", rows, header="audio_path label partition", separator="\t")


def test_only_the_partitions_that_are_scored_can_miss_trials(tmp_path, two_partitions):
    path = write(tmp_path / "s", [("eval/a.wav", 1), (r".\eval\b.wav", 0)])
    card = score_file(path, key=two_partitions)
    assert faults(card) == {"missing": ["eval/c.wav"]}
    assert said(card, "no trial of dev is scored")
    assert said(card, "matched by path or file name: 1")


def test_a_namesake_in_another_partition_is_not_taken_for_the_clip(tmp_path, two_partitions):
    rows = [("eval/a.wav", 1), ("eval/b.wav", 0), ("dev/c.wav", 0), ("c", 0)]
    card = score_file(write(tmp_path / "s", rows), key=two_partitions, partition="eval")
    assert faults(card) == {"extra": ["c"], "missing": ["eval/c.wav"]}
