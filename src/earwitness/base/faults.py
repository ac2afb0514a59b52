"""What makes a result unfit to publish."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Fault:
    """Something wrong with the input. ``message`` names a few of the ``ids``."""

    kind: str
    file: str
    message: str
    outcome: str
    ids: list[str]
