import json

import pytest

from earwitness.base.errors import InputError
from earwitness.results import score_file
from tests.results.files import PAIRS, TRIALS, key_2019, said, write


def lines(form, sign=1):
    return "".join(
        form.format(id=name, attack=attack, label=label, score=sign * score) + "\n"
        for name, attack, label, score in TRIALS
    )


FORMS = {
    "2019": lines("{id} {attack} {label} {score}"),
    "2021": lines("{id} {score}"),
    "asvspoof5": "filename\tcm-score\n" + lines("{id}\t{score}"),
    "key before score": lines("{id} {label} {score}"),
    "key after score": lines("{id} {score} {label}"),
    "sear": lines('{{"file_id": "{id}", "spoof_score": {score}}}', -1),
    "detect": "file_id,spoof_score,verdict,error\n" + lines("{id},{score},spoof,", -1),
    "spreadsheet": "\ufeffMy run;\r\nFile ID;Spoof Score\r\n\r\n"
    + lines("{id};{score}\r", -1).replace(".", ","),
    "windows paths": "path,score\n" + lines(r"D:\audio\{id}.FLAC,{score}"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_figures(tmp_path, text):
    (tmp_path / "scores").write_bytes(text.encode())
    card = score_file(tmp_path / "scores", key=key_2019(tmp_path))
    assert (card.figures.trials, card.figures.values["eer"], card.faults) == (8, 0.25, [])
    assert card.figures.values["act_dcf"] == pytest.approx(1.9 / 4 + 1 / 4)


@pytest.mark.parametrize(
    ("header", "higher", "expected", "note"),
    [
        (None, None, 0.25, "bona fide, assumed"),
        ("id score", None, 0.25, "bona fide, assumed"),
        ("id cm-score", None, 0.25, "bona fide, going by the column name"),
        ("id spoof_score", None, 0.75, "spoof, going by the column name"),
        ("id score", "spoof", 0.75, "spoof, as you asked"),
    ],
)
def test_the_direction_is_stated_and_never_flipped(tmp_path, header, higher, expected, note):
    card = score_file(
        write(tmp_path / "s", PAIRS, header=header), key=key_2019(tmp_path), higher=higher
    )
    assert card.figures.values["eer"] == expected
    assert said(card, note)
    assert said(card, "probably inverted") == (expected > 0.5)


def test_labels_of_0_and_1_need_the_flag(tmp_path):
    rows = [(int(label == "bonafide"), score) for _, _, label, score in TRIALS]
    path = write(tmp_path / "s.csv", rows, header="label score", separator=",")
    with pytest.raises(InputError, match=r"line 2.*--spoof-label"):
        score_file(path)
    assert score_file(path, spoof_label=0).figures.values["eer"] == 0.25


def test_a_folder_stands_for_its_scores_csv(tmp_path):
    write(tmp_path / "scores.csv", TRIALS, header="file_id attack label cm_score", separator=",")
    assert score_file(tmp_path).figures.values["eer"] == 0.25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FORMS["2021"], "has no labels; give .* --key"),
        ("a 1\nb high\n", 'line 2: "high"'),
        ("a - spoof 1\nb - maybe 2\n", 'line 2: label is "maybe"'),
        ("a - spoof 1\nb - spoof 2\n", "none of the 2 usable trials .* is bonafide"),
        ("LA_1 LA_E_1 - A07 spoof\n", "expected an id and a score"),
        ("name value\na 1\n", "or a header with file_id and spoof_score"),
        ("bonafide target 7.9\n", "--asv-scores"),
        (json.dumps({"file_id": "a", "value": 1}), "name the scores spoof_score"),
        ("name,score\na,1\n", "name the ids file_id"),
    ],
)
def test_a_file_that_cannot_be_scored_says_why(tmp_path, text, message):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(InputError, match=message):
        score_file(tmp_path / "scores")
