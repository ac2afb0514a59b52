"""Asking about several items in one call, so that a local model's batches are full."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import TypeVar

from earwitness.alm import Model, Reply, Request
from earwitness.base.errors import AudioError
from earwitness.evaluation.interview import interview_all

Item = TypeVar("Item")


def ask_in_groups(
    model: Model,
    items: Sequence[Item],
    requests: Callable[[Item], Sequence[Request]],
    *,
    per_item: int = 1,
) -> Iterator[tuple[Item, list[Reply]]]:
    """Each item with the replies to its ``per_item`` requests, in any order.

    If ``requests`` cannot use an item's audio, the item has ``failed`` replies that say why.
    """

    def conduct(group: Sequence[Item], stop: threading.Event) -> list[tuple[Item, list[Reply]]]:
        asked, unusable = [], []
        for item in group:
            try:
                asked.append((item, requests(item)))
            except AudioError as error:
                unusable.append((item, [Reply("", "failed", detail=str(error))] * per_item))
        replies = iter(model.ask([request for _, its in asked for request in its]))
        return [(item, list(islice(replies, len(its)))) for item, its in asked] + unusable

    size = max(1, model.batch_size // per_item)
    groups = (items[start : start + size] for start in range(0, len(items), size))
    with closing(interview_all(conduct, groups, model=model)) as answered:
        for group in answered:
            yield from group
