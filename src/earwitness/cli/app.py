"""The tree of commands."""

import typer

from earwitness.cli.export import export
from earwitness.cli.score import score

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def _root() -> None:
    """Audio deepfake forensics that shows its evidence."""


app.command()(score)
app.command()(export)
