import json

import pytest

from tests.metrics.trials import oracle
from tests.results.files import PAIRS, TRIALS, key_2019, write


def test_the_published_file_gets_the_organisers_figures(cli, shared):
    folder, name = shared / "data" / "scores", "rawgat_st_mul.asvspoof2019_la_eval.txt"
    key = folder / "ASVspoof2019.LA.cm.eval.trl.txt"
    asv = folder / "ASVspoof2019.LA.asv.eval.gi.trl.scores.txt"
    found = json.loads(
        cli("score", folder / name, "--key", key, "--asv-scores", asv, "--json").stdout
    )
    official = oracle(shared)["real"][name]
    names = {"min_tdcf": "min_tdcf_2021", "min_tdcf_legacy": "min_tdcf_2019"}
    for metric in ("eer", "min_dcf", "act_dcf", "cllr", *names):
        assert found[metric] == pytest.approx(official[names.get(metric, metric)], abs=1e-9)
        assert (
            found["intervals"][metric]["low"] < found[metric] < found["intervals"][metric]["high"]
        )
    assert (found["trials"], found["eer_threshold"]) == (71_237, official["eer_threshold"])
    by_attack = {attack: each["eer"] for attack, each in found["breakdowns"]["attack"].items()}
    assert by_attack == pytest.approx(official["eer_per_attack"], abs=1e-9)


def test_faults_go_to_standard_error_and_mark_the_table(cli, tmp_path):
    path, other = write(tmp_path / "a", PAIRS[1:]), write(tmp_path / "b", TRIALS)
    done = cli("score", path, "--key", key_2019(tmp_path), "--against", other, status=1)
    for words in ("29.1667%", "Not fit to publish", "By attack", "Paired on 7 trials"):
        assert words in done.stdout
    assert "in the key, but not scored: LA_E_1; left out" in done.stderr


def test_an_exported_file_scores_as_its_source_does(cli, tmp_path):
    path, key = write(tmp_path / "a", [(name, -x) for name, x in PAIRS]), key_2019(tmp_path)
    output = tmp_path / "b"
    cli("export", path, "--higher", "spoof", "--key", key, "--format", "asvspoof2019", "-o", output)
    found = json.loads(cli("score", output, "--json").stdout)
    assert (found["eer"], found["min_tdcf"], found["higher"]) == (0.25, None, "bonafide")


def test_a_missing_file_is_one_line(cli, tmp_path):
    assert cli("score", tmp_path / "absent.txt", status=2).stderr.count("\n") == 1
