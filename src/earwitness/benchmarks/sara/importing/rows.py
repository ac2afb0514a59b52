"""One row of a user's file, which describes a clip, and may hold a trace or a judgement of it."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from earwitness.alm import Reply
from earwitness.base.errors import InputError
from earwitness.base.tables import quoted, read_table
from earwitness.benchmarks.sara.aspects import ASPECTS, FROM_CORPUS, Aspect, Label, Mode
from earwitness.benchmarks.sara.records import Answer, Attack
from earwitness.benchmarks.sara.spellings import aspect_named, condition_named, mode_named
from earwitness.benchmarks.sara.traces import make_trace, parse_trace, parse_verdict, write_aspects
from earwitness.corpora.labels import parse_label

_ALIASES = {
    "clip_id": ("clip_id", "file_id", "id"),
    "raw": ("raw", "reply", "response", "output"),
    "audio": ("audio", "audio_path"),
}
_COLUMNS = (
    *(*_ALIASES, "source_id", "label", "speaker", "transcript", "voice", "condition", "attack"),
    *("model", "mode", "status", "verdict", "aspects", *ASPECTS, "aspect", "judge", "stance"),
)
_OF_A_TRACE = ("raw", "status", "verdict", "aspects", "mode", *ASPECTS)
_NOTHING = ("-", "none", "null", "n/a", "na", "nan")


@dataclass(frozen=True, slots=True)
class Row:
    """``cells`` holds the known columns that are not empty."""

    place: str
    folder: Path
    cells: Mapping[str, str]
    p_fake: float | None

    @property
    def is_trace(self) -> bool:
        return "stance" not in self.cells and any(n in self.cells for n in (*_OF_A_TRACE, "model"))

    def need(self, name: str, advice: str = "") -> str:
        if name not in self.cells:
            raise InputError(f"there is no {name}; add one{advice}")
        return self.cells[name]

    def about_clip(self, *, spoof_label: int | None) -> dict[str, Any]:
        """The fields of the clip that this row gives."""
        cells = self.cells
        plain = ("source_id", "speaker", "transcript", "voice")
        fields: dict[str, Any] = {name: cells[name] for name in plain if name in cells}
        if "label" in cells:
            fields["label"] = FROM_CORPUS[parse_label(cells["label"], spoof_label=spoof_label)]
        if "audio" in cells:
            fields["audio"] = str((self.folder / cells["audio"]).resolve())
        if "condition" in cells:
            fields["condition"] = condition_named(cells["condition"])
        if cells.get("attack", "-").casefold() not in _NOTHING:
            fields["attack"] = _attack(cells["attack"])
        return fields

    def answer(self, *, model: str | None, mode: Mode | None) -> Answer:
        """Fields that the row gives are taken over what its raw reply says."""
        cells = self.cells
        if "model" in cells or model is None:
            model = self.need("model", ", or give --model")
        if "mode" in cells or mode is None:
            mode = mode_named(self.need("mode", ", or give --mode"))
        if self.p_fake is not None and not 0 <= self.p_fake <= 1:
            raise InputError(f"p_fake is {self.p_fake:g}; expected 0 to 1")
        raw, status = cells.get("raw", ""), cells.get("status", "").casefold()
        aspects, parsed = self._aspects() if mode == "RSN" else {}, None
        if aspects or "verdict" in cells:
            read = parse_trace(raw, mode)
            verdict = _verdict(cells["verdict"]) if "verdict" in cells else read.verdict
            parsed = make_trace(verdict, aspects or read.aspects, mode)
            raw = raw or "\n".join([*write_aspects(parsed.aspects), cells.get("verdict", "")])
        reply = Reply(raw.strip())
        if status in ("error", "failed") or not (raw or status == "invalid"):
            reply, parsed = Reply("", "failed", detail=f"{self.place} holds no reply"), None
        return Answer(
            clip_id=self.need("clip_id"),
            model=model,
            mode=mode,
            reply=reply,
            p_fake=self.p_fake,
            parsed=parsed,
        )

    def _aspects(self) -> dict[Aspect, str]:
        given: dict[str, Any] = {name: self.cells[name] for name in ASPECTS if name in self.cells}
        if "aspects" in self.cells:
            given |= _object(self.cells["aspects"], "aspects")
        for name, text in given.items():
            if not isinstance(text, str | None):
                raise InputError(
                    f"the aspect {quoted(name)} is not text; give its sentence or null"
                )
        return {aspect_named(name): text for name, text in given.items() if text}


def read_rows(path: Path, notes: list[str]) -> Iterator[Row]:
    """The rows of a table in any format. What was skipped or assumed is added to ``notes``."""
    sheet = read_table(path, header=(*_COLUMNS, "file_id", "p_fake"))
    found = {name: sheet.find(*_ALIASES.get(name, (name,))) for name in _COLUMNS}
    if found["clip_id"] is None:
        raise InputError(f"{path} has no clip_id; every row needs one")
    notes += sheet.notes
    columns = {name: sheet.columns[column].to_pylist() for name, column in found.items() if column}
    stated = sheet.find("p_fake")
    for row, share in enumerate(sheet.numbers(stated) if stated else [math.nan] * len(sheet)):
        cells = {name: column[row] for name, column in columns.items() if column[row] is not None}
        yield Row(sheet.place(row), path.parent, cells, None if math.isnan(share) else float(share))


def _verdict(text: str) -> Label | None:
    if text.replace(".", "").isdigit() or text.casefold() in ("true", "false"):
        raise InputError(f"verdict is {quoted(text)}; expected real or fake")
    return parse_verdict(text)


def _attack(text: str) -> Attack:
    """An object, or a name such as ``acoustic/noise``."""
    if not text.startswith("{"):
        family, _, protocol = text.partition("/")
        return _respelt(Attack(family=family, protocol=protocol or family))
    fields = {name: value for name, value in _object(text, "attack").items() if value is not None}
    fields.setdefault("protocol", fields.get("voice") or fields.get("op") or fields.get("family"))
    try:
        attack = msgspec.convert(fields, Attack, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"attack cannot be read: {error}") from error
    return _respelt(attack)


def _respelt(attack: Attack) -> Attack:
    """Ours are hyphenated. A linguistic attack's protocol is a voice, whose name must stay."""
    if attack.family != "acoustic":
        return attack
    return msgspec.structs.replace(attack, protocol=attack.protocol.replace("_", "-"))


def _object(text: str, name: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        found = None
    if not isinstance(found, dict):
        raise InputError(f"{name} is {quoted(text)}; expected a JSON object")
    return found
