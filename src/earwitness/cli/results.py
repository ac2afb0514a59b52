"""Showing a result, as tables or as JSON."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from earwitness.cli.console import SOME_FAILED, show, show_json, tell, tell_notes

if TYPE_CHECKING:
    from earwitness.results.runs import Result


class Form(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    LATEX = "latex"


Format = Annotated[Form, typer.Option("--format", case_sensitive=False, help="Of the tables.")]


def show_result(result: "Result", *, as_json: bool, form: Form = Form.TEXT) -> None:
    """Print the figures, then the notes and faults. A fault makes the exit status 1."""
    from earwitness.report.runs import result_tables

    if as_json:
        show_json(result.document())
    else:
        show("\n\n".join(getattr(table, form)() for table in result_tables(result)))
    tell_notes(result.notes)
    for fault in result.faults:
        tell(f"fault: {fault.message}; {fault.outcome}")
    if result.faults:
        raise typer.Exit(SOME_FAILED)
