"""What the ``art`` commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from earwitness.base.errors import InputError

if TYPE_CHECKING:
    from earwitness.benchmarks.art.benchmark import Benchmark
    from earwitness.benchmarks.art.items import Item

Source = Annotated[
    str,
    typer.Argument(
        metavar="DIR_OR_HUB_ID", help="A set: a folder, or amu-cai/ART.", show_default=False
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="RUN", show_default=False)]
Tasks = Annotated[
    list[str] | None,
    typer.Option("--tasks", metavar="CODES", help="Such as aa,atd. Default: all nine."),
]
Limit = Annotated[
    int | None,
    typer.Option("--limit", min=1, metavar="N", help="Use a balanced subset of N items."),
]
SkipDisputable = Annotated[
    bool,
    typer.Option("--skip-disputable", help="Leave out templates whose answers can be argued with."),
]


def open_items(
    source: str,
    tasks: list[str] | None,
    *,
    limit: int | None = None,
    seed: int = 0,
    skip_disputable: bool = False,
    whole_pairs: bool = True,
) -> tuple["Benchmark", list["Item"]]:
    from earwitness.benchmarks.art.benchmark import open_benchmark
    from earwitness.benchmarks.art.items import subset
    from earwitness.benchmarks.art.tasks import DISPUTABLE, task_names

    benchmark = open_benchmark(source, tasks=task_names(tasks or ()))
    items = [i for i in benchmark.items if not (skip_disputable and i.template_id in DISPUTABLE)]
    if not items:
        raise InputError("all of these templates are disputable; leave out --skip-disputable")
    return benchmark, subset(items, limit, seed=seed, whole_pairs=whole_pairs) if limit else items
