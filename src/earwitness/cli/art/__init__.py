"""``earwitness art``."""

import typer

from earwitness.cli.art.runs import export, import_, judge, run
from earwitness.cli.art.sets import audit, bank, build, page

app = typer.Typer(no_args_is_help=True, help="Build and run the ART benchmark.")

for _command in (build, bank, audit, page, run, judge, import_, export):
    app.command(_command.__name__.rstrip("_"))(_command)
