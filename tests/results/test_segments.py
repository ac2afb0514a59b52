import json

import pytest

from earwitness.base.errors import InputError
from earwitness.results import score_file
from tests.results.files import PAIRS, faults, key_2019, said, write

SCORES = {"real": [-3, -2, 1.5, -4], "partly": [-1, 2, 3, -5], "fake": [4, 5, 6, -0.5]}
ROWS = [(name, t, t + 1, x) for name, scores in SCORES.items() for t, x in enumerate(scores)]
HEADER = "file_id start_s end_s spoof_score"


@pytest.fixture
def key(tmp_path):
    rows = [("real", "real", ""), ("partly", "fake", "[[1.5, 3]]"), ("fake", "fake", "[[0, 4]]")]
    return write(tmp_path / "key.tsv", rows, header="file_id label spoof_regions", separator="\t")


def test_segment_scores_meet_the_regions_of_the_key(tmp_path, key):
    path = write(tmp_path / "s", ROWS[::-1], header=HEADER)
    card = score_file(path, key=key, resolutions_s=[1, 4], threshold=0)
    assert card.faults == []
    assert card.figures.values == pytest.approx(
        {
            "segment_eer_1000ms": 1 / 6,
            "segment_eer_4000ms": 0,
            "range_eer": (1.5 / 6.5 + 1 / 5.5) / 2,
            "seg_precision": 0.8,
            "seg_recall": 1,
            "seg_f1": 16 / 18,
        }
    )
    assert said(card, "partly spoofed clips: 1")


def test_the_lines_of_analyze_give_the_same_figures(tmp_path, key):
    analyses = [
        {
            "path": f"audio/{name}.wav",
            "spoof_score": max(scores),
            "segments": [
                {"start_s": t, "end_s": t + 1, "spoof_score": x} for t, x in enumerate(scores)
            ],
        }
        for name, scores in SCORES.items()
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, analyses)))
    table = write(tmp_path / "s", ROWS, header=HEADER)
    card = score_file(tmp_path / "a.jsonl", key=key, resolutions_s=[1], against=table)
    assert card.figures == score_file(table, key=key, resolutions_s=[1]).figures
    assert [each.p_value for each in card.comparison.differences.values()] == [1, 1]
    assert score_file(tmp_path / "a.jsonl", key=key).figures.values["eer"] == 0


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (ROWS[4:], {"missing": ["real"]}),
        ([*ROWS, ROWS[0]], {"repeated_segment": ["real"]}),
        (ROWS[:-2], {"uncovered": ["fake"]}),
        ([*ROWS[1:], ("real", 0, 1, "nan")], {"non_finite": ["real"]}),
    ],
)
def test_each_fault_is_named(tmp_path, key, rows, expected):
    assert faults(score_file(write(tmp_path / "s", rows, header=HEADER), key=key)) == expected


def test_what_cannot_be_localised_says_why(tmp_path, key):
    path = tmp_path / "s"
    with pytest.raises(InputError, match=r"line 2: the segment runs from 2\.0 to 1\.0"):
        score_file(write(path, [("real", 2, 1, 0)], header=HEADER), key=key)
    with pytest.raises(InputError, match="marks no spoofed region"):
        score_file(write(path, [("LA_E_5", 0, 1, 0)], header=HEADER), key=key_2019(tmp_path))
    with pytest.raises(InputError, match="has no segments"):
        score_file(write(path, PAIRS), key=key, resolutions_s=[0.02])
