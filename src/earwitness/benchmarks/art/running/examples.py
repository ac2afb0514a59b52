"""The solved item that a one-shot request shows first."""

from collections.abc import Sequence
from random import Random

from earwitness.base.errors import InputError
from earwitness.benchmarks.art.items import Item, grouped
from earwitness.benchmarks.art.method import Example

_POOL = 3  # few examples serve a template, so their audio stays in memory


def choose_examples(
    items: Sequence[Item], pool: Sequence[Item], *, kind: Example, seed: int
) -> dict[str, Item]:
    """By instance id. An example is never the item or its pair, and its answer is no hint.

    Among the items of a template that share an answer, the examples say yes and no by turns.
    """
    rng, chosen = Random(seed), {}
    shuffled = rng.sample(sorted(pool, key=lambda item: item.instance_id), len(pool))
    ordered = sorted(items, key=lambda item: item.instance_id)
    for template, some in grouped(ordered, lambda item: item.template_id).items():
        fitting = [
            other
            for other in shuffled
            if other.task == some[0].task
            and (other.template_id == template) == (kind == "same-template")
        ]
        by_answer, first = grouped(fitting, lambda item: item.answer), rng.randrange(2)
        for alike in grouped(some, lambda item: item.answer).values():
            for turn, item in enumerate(alike, start=first):
                options = by_answer.get(("yes", "no")[turn % 2], [])[:_POOL]
                if apart := [one for one in options if _unit(one) != _unit(item)]:
                    chosen[item.instance_id] = rng.choice(apart)
    if not chosen:
        raise InputError(f"no item has a {kind} example outside its own pair; use a larger set")
    return chosen


def _unit(item: Item) -> str:
    return item.pair_id or item.instance_id
