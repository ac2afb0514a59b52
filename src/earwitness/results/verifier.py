"""The organisers' speaker-verification scores, which the t-DCF needs."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from earwitness.base.errors import InputError
from earwitness.base.tables import Sheet, first_true, read_table
from earwitness.metrics import AsvRates
from earwitness.metrics.curve import Counts, Floats
from earwitness.results.keys import verification_classes
from earwitness.results.score_files import VERIFICATION_KEYS

_SPOOF = VERIFICATION_KEYS.index("spoof")


@dataclass(frozen=True, slots=True)
class Verifier:
    """Verification trials: their scores, their indices in `VERIFICATION_KEYS`, their conditions."""

    path: Path
    scores: Floats
    classes: Counts
    columns: Mapping[str, pa.Array]

    def where(self, column: str, values: pa.Array) -> "Verifier":
        """The trials of these conditions. A choice of attacks keeps all bona fide trials."""
        if column not in self.columns:
            raise InputError(f"{self.path} does not tell each trial's {column}")
        keep = np.array(pc.is_in(self.columns[column], values))
        if column == "attack":
            keep |= self.classes != _SPOOF
        columns = {name: cells.filter(keep) for name, cells in self.columns.items()}
        return Verifier(self.path, self.scores[keep], self.classes[keep], columns)

    def attacks(self) -> pa.Array:
        return self.columns["attack"].filter(self.classes == _SPOOF).unique()

    def rates(self) -> AsvRates:
        parts = {key: self.scores[self.classes == i] for i, key in enumerate(VERIFICATION_KEYS)}
        if absent := [key for key, part in parts.items() if not part.size]:
            raise InputError(f"min t-DCF is undefined: {self.path} has no {absent[0]} trial to use")
        return AsvRates.from_scores(**parts)


def read_verifier(path: Path) -> Verifier:
    """Read 2019's rows of source, key and score, or 2021's of speaker, id and score."""
    sheet = read_table(path, header=("score", "asv_score"))
    if len(sheet.columns) != 3:
        raise InputError(
            f"{path} has {len(sheet.columns)} columns; expected the organisers' ASV scores, "
            'with rows like "bonafide target 7.98"'
        )
    source, key, score = sheet.columns
    scores = sheet.numbers(score)
    if not (finite := np.isfinite(scores)).all():
        raise InputError(f"{sheet.place(int(finite.argmin()))}: the score is not a finite number")
    if str(sheet.columns[key][0]).casefold() in VERIFICATION_KEYS:
        classes = verification_classes(sheet, key)
        return Verifier(path, scores, classes, {"attack": sheet.text(source)})
    trials = _key_of_2021(sheet, sheet.text(key))
    columns = {"codec": trials.text("3"), "transmission": trials.text("4")}
    columns["attack"] = trials.text("5")
    columns["phase"] = pc.replace_substring(trials.text("8"), "_track", "")
    return Verifier(path, scores, verification_classes(trials, "6"), columns)


def _key_of_2021(scores: Sheet, ids: pa.Array) -> Sheet:
    places = [folder / "trial_metadata.txt" for folder in scores.path.absolute().parents[:2]]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise InputError(
            f"{scores.path} has no target, nontarget or spoof in its second column; for ASVspoof "
            "2021, keep the ASV trial_metadata.txt in the same folder or the one above"
        )
    key = read_table(path)
    if len(key.columns) != 8 or len(key) != len(scores):
        raise InputError(
            f"{path} has {len(key):,} rows of {len(key.columns)} fields; expected 8 fields, "
            f"and one row for each of the {len(scores):,} in {scores.path}"
        )
    if (row := first_true(pc.not_equal(key.text("2"), ids))) >= 0:
        raise InputError(
            f"{scores.place(row)} is about {ids[row]}, and {key.place(row)} about "
            f"{key.columns['2'][row]}; the two files must match row by row"
        )
    return key
