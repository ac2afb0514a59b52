"""The 55 templates, as far as a bank can fill them."""

from earwitness.benchmarks.art.bank import Bank
from earwitness.benchmarks.art.building.scene import Template
from earwitness.benchmarks.art.building.templates import (
    counting,
    languages,
    scenes,
    sounds,
    speakers,
    statements,
    tunes,
)
from earwitness.benchmarks.art.tasks import TASKS

_BY_TASK = {
    "aa": counting.arithmetics,
    "atd": tunes.transformations,
    "crli": languages.languages,
    "crsi": speakers.identities,
    "sti": statements.statements,
    "sr": sounds.sounds,
    "sfc": speakers.features,
    "tsr": sounds.mentions,
    "ttlr": scenes.scenes,
}


def templates(bank: Bank) -> dict[str, list[Template]]:
    """By the published name of their task."""
    return {TASKS[code]: list(make(bank)) for code, make in _BY_TASK.items()}
