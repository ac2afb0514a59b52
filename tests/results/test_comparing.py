import json

import pytest

from earwitness.base.errors import InputError
from earwitness.detectors.catalogue import ARCHITECTURES
from earwitness.report.runs import result_tables
from earwitness.results.published import load_published
from earwitness.results.runs import compare_runs
from earwitness.runs import open_run
from tests.stress.runs import write_run

APART = {"clean": (range(20), range(20, 40))}
MIXED = {"clean": (range(20), [score + 9.5 for score in range(20)])}


def test_the_gap_is_taken_from_the_first_corpus(tmp_path):
    runs = [
        write_run(tmp_path / "a", APART),
        write_run(tmp_path / "b", MIXED, corpus="phone"),
        write_run(tmp_path / "c", MIXED, corpus="phone", detector="clad"),
    ]
    comparison = compare_runs(runs)
    (gap,) = comparison.document()["gaps"]
    assert (gap["system"], gap["corpus"], gap["baseline"]) == ("aasist", "phone", "lab")
    assert gap["gap"] == 0.25
    assert 0 < gap["intervals"]["gap"].low < 0.25 < gap["intervals"]["gap"].high
    table = result_tables(comparison)[0]
    assert table.columns == ["Detector", "lab", "phone"]
    assert [[cell.split()[0] for cell in row] for row in table.rows] == [
        ["aasist", "0.00%", "25.00%"],
        ["clad", "–", "25.00%"],
    ]


def test_equal_scores_on_two_corpora_leave_the_gap_uncertain(tmp_path):
    runs = [write_run(tmp_path / name, MIXED, corpus=name) for name in "ab"]
    interval = compare_runs(runs).gaps["aasist"]["b"].interval
    assert interval.low < 0 < interval.high


def test_other_weights_are_another_system(tmp_path):
    runs = [write_run(tmp_path / name, APART, weights=f"{name}.pth") for name in ("old", "new")]
    assert list(compare_runs(runs).eers) == ["aasist (old.pth)", "aasist (new.pth)"]


def test_the_larger_run_stands_for_a_system_and_unequal_clips_are_noted(tmp_path):
    few = {"clean": ([0], [1])}
    comparison = compare_runs(
        [
            write_run(tmp_path / "few", few),
            write_run(tmp_path / "many", MIXED),
            write_run(tmp_path / "rival", few, detector="clad"),
        ]
    )
    assert comparison.eers["aasist"]["lab"].value == 0.25
    assert f"that of {tmp_path / 'many'}" in comparison.notes[0]
    assert "not all scored on the same clips of lab" in comparison.notes[1]


def test_accuracy_is_listed_by_rising_epsilon(tmp_path):
    attacked = {"pgd:0.1": ([50] * 20, [0] * 20), "pgd:0.01": (range(20), [0] * 20)}
    run = write_run(tmp_path, APART | attacked, surrogate="clad")
    (found,) = compare_runs([run]).document()["measured"]
    curve = [(point["epsilon"], point["balanced_accuracy"]) for point in found["pgd"]]
    assert curve == [(0, 1), (0.01, 0.5), (0.1, 0)]
    assert found["attack"] == "10 steps, from clad"


def test_published_figures_stay_in_a_table_of_their_own(cli, tmp_path):
    run = write_run(tmp_path, MIXED)
    ours, theirs = cli("compare", run).stdout.split("Published EER, not measured here")
    assert "43.01%" not in ours
    assert "25.00%" not in theirs
    assert "secondary" in next(line for line in theirs.splitlines() if "43.01%" in line)
    assert "RawNet2" not in theirs
    assert "| aasist | 25.00% [" in cli("compare", run, "--format", "markdown").stdout
    latex = cli("compare", run, "--format", "latex").stdout
    assert r"aasist & 25.00\% [" in latex
    assert latex.isascii()


def test_with_no_runs_every_published_figure_is_listed_with_its_source(cli):
    found = json.loads(cli("compare", "--json").stdout)
    assert found["measured"] == []
    assert len(found["published"]) == len(load_published().entries)
    for entry in found["published"]:
        assert entry["source"]["citation"]
        assert entry["detector"] in (None, *ARCHITECTURES)
        assert all(0 < eer < 0.5 for eer in entry["eer"].values())


def test_the_often_misquoted_figures_are_in_their_right_places():
    entries = {entry.system: entry for entry in reversed(load_published().entries)}
    assert entries["SONAR-Full"].eer["ASVspoof 2021 LA"] == 0.0155
    assert (entries["SONAR-Full"].gap, entries["SONAR-Finetune"].gap) == (0.0443, 0.0398)
    assert entries["Nes2Net"].eer["ASVspoof 2021 DF"] == 0.0189
    assert "ASVspoof 2021 LA" not in entries["BiCrossMamba-ST"].eer


def test_what_is_not_a_known_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="is not a run"):
        compare_runs([tmp_path])
    with open_run(tmp_path, kind="novel", settings={}), pytest.raises(InputError, match="novel"):
        compare_runs([tmp_path])
