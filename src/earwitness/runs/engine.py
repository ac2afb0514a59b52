"""The one engine: keyed items mapped over any executor, with a set-up step per worker."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

from earwitness.base.errors import EarwitnessError, InputError

Key = TypeVar("Key")
Item = TypeVar("Item")
Result = TypeVar("Result")

Progress: TypeAlias = Callable[[int, int], None]

_workers: dict[str, Callable[[Any], Any]] = {}
_setting_up = threading.Lock()


def no_progress(done: int, total: int) -> None:
    """The progress hook that shows nothing."""


def map_items(
    setup: Callable[[], Callable[[Item], Result]],
    items: Iterable[tuple[Key, Item]],
    *,
    executor: Executor | None = None,
    batch_size: int = 1,
    in_flight: int = 128,
) -> Iterator[tuple[Key, Result]]:
    """Yield each item's key and result, as soon as it is ready and so in any order.

    Parameters
    ----------
    setup
        Called once in each process, before its first item. It returns the function to apply.
    executor
        Without one, the work is done here. For other processes, ``setup``, the items and the
        results must pickle.
    in_flight
        The most batches that are submitted and unfinished. Items are drawn only as needed.

    If the function raises, nothing more is started. What other workers had begun is still
    yielded, and then the error is raised.
    """
    token, pairs = uuid.uuid4().hex, iter(items)
    running: dict[Future[list[Result]], tuple[Key, ...]] = {}
    finished: SimpleQueue[Future[list[Result]]] = SimpleQueue()
    failure: BaseException | None = None
    try:
        if executor is None:
            for key, item in pairs:
                yield key, _work(token, setup, [item])[0]
            return
        while True:
            has_room = failure is None and len(running) < in_flight and finished.empty()
            if has_room and (batch := list(islice(pairs, batch_size))):
                keys, inputs = zip(*batch, strict=True)
                future = executor.submit(_work, token, setup, inputs)
                running[future] = keys
                future.add_done_callback(finished.put)
                continue
            if not running:
                break
            future = finished.get()
            keys = running.pop(future)
            if future.cancelled():
                continue
            if (error := future.exception()) is None:
                yield from zip(keys, future.result(), strict=True)
            elif failure is None:
                failure = error
                for waiting in running:
                    waiting.cancel()
        if failure is not None:
            raise failure
    except BrokenExecutor as error:
        raise EarwitnessError(
            "a worker process died, perhaps for lack of memory; finished work is kept, "
            "so run the command again, with fewer --jobs"
        ) from error
    finally:
        for waiting in running:
            waiting.cancel()
        _workers.pop(token, None)


def _work(
    token: str, setup: Callable[[], Callable[[Item], Result]], items: Iterable[Item]
) -> list[Result]:
    with _setting_up:
        if token not in _workers:
            _workers[token] = setup()
        function = _workers[token]
    return [function(item) for item in items]


@contextmanager
def process_pool(jobs: int | None) -> Iterator[Executor | None]:
    """A pool of ``jobs`` processes (``None``: one per core), started only as work arrives.

    One job needs no pool, and gives ``None``.
    """
    if jobs is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        jobs = len(usable) if usable else min(os.cpu_count() or 1, 61)  # 61: the most on Windows
    if jobs < 1:
        raise InputError(f"jobs is {jobs}; expected 1 or more")
    if jobs == 1:
        yield None
        return
    pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        if (parent := multiprocessing.parent_process()) is not None:
            parent.join()
            os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
