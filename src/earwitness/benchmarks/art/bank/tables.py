"""The bank's two tables: facts about things that make sounds, and the voices."""

import logging
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar, get_args

import msgspec

from earwitness.base.errors import InputError
from earwitness.base.tables import quoted, read_table
from earwitness.benchmarks.art.tasks import CODES, task_names
from earwitness.synthesis import Voice

logger = logging.getLogger(__name__)

FACTS, VOICES = "facts.csv", "voices.csv"
BUILT_IN = Path(__file__).parent

Kind: TypeAlias = Literal["animal", "person", "vehicle", "other", "tune"]
Where: TypeAlias = Literal["indoors", "outdoors"]
Weather: TypeAlias = Literal["nice", "bad"]
Season: TypeAlias = Literal["summer", "Christmas"]
Gender: TypeAlias = Literal["female", "male"]

_TRUTH = {"yes": True, "y": True, "true": True, "1": True}
_TRUTH |= {"no": False, "n": False, "false": False, "0": False}
_NUMBERS, _TRUTHS = ("min_kg", "max_kg"), ("flies", "ridden")
_LOWER_CASE, _TITLE_CASE = ("group", "class", "place", "age"), ("language", "accent")
_WORDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_TRUTHS, ("yes", "no")),
    "kind": get_args(Kind),
    "where": get_args(Where),
    "weather": get_args(Weather),
    "season": get_args(Season),
    "gender": get_args(Gender),
}


class Thing(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of facts. ``None`` means unknown or arguable, and is never asked about."""

    name: str
    phrase: str
    folders: str = ""
    kind: Kind = "other"
    group: str | None = None
    taxon: str | None = msgspec.field(default=None, name="class")
    min_kg: float | None = None
    max_kg: float | None = None
    flies: bool | None = None
    ridden: bool | None = None
    where: Where | None = None
    place: str | None = None
    weather: Weather | None = None
    season: Season | None = None
    event: str | None = None
    scene: str | None = None
    talk: str | None = None

    def __post_init__(self) -> None:
        if (self.min_kg is None) != (self.max_kg is None):
            raise ValueError("give both min_kg and max_kg, or neither")
        if not 0 <= (self.min_kg or 0) <= (self.max_kg or 0):
            raise ValueError("min_kg must lie between 0 and max_kg")
        if self.talk and (self.talk.count("/") != 1 or not (self.place and self.scene)):
            raise ValueError('talk needs two turns with " / " between them, a place and a scene')


class Speaker(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A row of voices. ``tasks`` lists the codes of those that it serves; none means all."""

    name: str
    voice: str
    tasks: str = ""
    language: str = "English"
    gender: Gender | None = None
    accent: str | None = None
    age: str | None = None

    def __post_init__(self) -> None:
        Voice.parse(self.voice)
        task_names([self.tasks])

    def serves(self, code: str) -> bool:
        return code in (CODES[name] for name in task_names([self.tasks]))


Row = TypeVar("Row", Thing, Speaker)


def read_rows(path: Path, kind: type[Row]) -> tuple[Row, ...]:
    fields = {field.encode_name: field for field in msgspec.structs.fields(kind)}
    sheet = read_table(path, header=fields)
    found = {name: column for name in fields if (column := sheet.find(name))}
    for note in sheet.notes:
        logger.warning(note)
    if stray := [column for column in sheet.columns if column not in found.values()]:
        logger.warning("%s: ignored the columns %s", path, ", ".join(stray))
    for name, field in fields.items():
        if field.required:
            if name not in found:
                raise InputError(f"{path} has no column {name}; see `earwitness art bank`")
            sheet.text(found[name])
    cells = {name: sheet.columns[column].to_pylist() for name, column in found.items()}
    numbers = {name: sheet.numbers(found[name]) for name in _NUMBERS if name in found}
    rows: dict[str, Row] = {}
    for index in range(len(sheet)):
        try:
            values = {
                name: float(numbers[name][index]) if name in numbers else _value(name, cell[index])
                for name, cell in cells.items()
                if cell[index] is not None
            }
            row = msgspec.convert(values, kind)
        except (msgspec.ValidationError, InputError) as error:
            raise InputError(f"{sheet.place(index)}: {error}") from error
        if rows.setdefault(row.name.casefold(), row) is not row:
            raise InputError(f"{sheet.place(index)}: {quoted(row.name)} has a row already")
    return tuple(rows.values())


def _value(column: str, cell: str) -> str | bool:
    cell = " ".join(cell.split())
    word = cell.lower()
    if column in _TRUTHS and word in _TRUTH:
        return _TRUTH[word]
    if column not in _WORDS:
        return word if column in _LOWER_CASE else cell.title() if column in _TITLE_CASE else cell
    allowed = {one.lower(): one for one in _WORDS[column]}
    if word not in allowed:
        raise InputError(f"{column} is {quoted(cell)}; expected {', '.join(allowed)} or nothing")
    return allowed[word]
