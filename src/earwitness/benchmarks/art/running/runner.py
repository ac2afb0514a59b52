"""Put items to a model, logging each reply, and resume where a run stopped."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from itertools import islice
from pathlib import Path
from zlib import crc32

from earwitness.alm import Audio, Model, Reply, Request, Turn
from earwitness.base.errors import AudioError, BackendError, InputError
from earwitness.benchmarks.art.benchmark import Benchmark
from earwitness.benchmarks.art.items import Item
from earwitness.benchmarks.art.method import Method
from earwitness.benchmarks.art.records import Record, begin_run
from earwitness.benchmarks.art.replies import SPELLINGS
from earwitness.benchmarks.art.running.examples import choose_examples
from earwitness.evaluation import interview_all
from earwitness.runs import WHOLE, Progress, Shard, no_progress, read_log

logger = logging.getLogger(__name__)

_MOST_FAILURES_IN_A_ROW = 20

# What is to be logged, and the request or why there is none.
_Asking = tuple[Item, int, Request | AudioError]


class Examination:
    """Some ``items`` of a benchmark and a method, checked before any model is loaded."""

    def __init__(self, benchmark: Benchmark, items: Sequence[Item], method: Method) -> None:
        self._benchmark, self._items, self._method = benchmark, items, method
        self._examples: dict[str, Item] = {}
        self._notes: list[str] = []
        self._audio = lru_cache(maxsize=16)(self._load)
        self._by_id = {item.instance_id: item for item in benchmark.items}
        if not all(item.timeline for item in items):
            if method.ablation == "silence":
                raise InputError(
                    "--ablation silence needs a set from `art build`, "
                    "which says where each question ends"
                )
            if method.ablation == "question-text":
                self._notes.append("the set has no timeline, so the question was also spoken")
        if method.example != "none":
            self._examples = choose_examples(
                items, benchmark.items, kind=method.example, seed=method.seed
            )
            if left_out := len(items) - len(self._examples):
                self._items = [item for item in items if item.instance_id in self._examples]
                self._notes.append(f"left out {left_out:,} items that no other is an example for")
        if method.repeats > 1 and not method.temperature:
            self._notes.append("at temperature 0, repeats differ only if the provider's replies do")

    def run(
        self, model: Model, folder: Path, *, shard: Shard = WHOLE, progress: Progress = no_progress
    ) -> None:
        """Ask for whatever the log in ``folder`` does not hold yet.

        Raises
        ------
        BackendError
            If the model can no longer be asked. Every reply so far is in the log.
        """
        method = self._method
        if not model.hears_audio and method.ablation != "slots":
            raise InputError(
                f"{model.name} cannot hear; put it behind a transcriber, as cascade/<asr>+<llm>"
            )
        settings = {"model": dict(model.settings), "prompt": method.prompt(self._items[0])}
        with begin_run(
            folder,
            self._benchmark,
            self._items,
            method,
            model=model.name,
            settings=settings,
            notes=self._notes,
            shard=shard,
        ) as log:
            earlier = {
                (record.instance_id, record.repeat): record.reply.status
                for record in read_log(folder, Record, shard=shard)
            }
            mine = [
                (item, repeat)
                for item in self._items
                if shard.holds(item.instance_id)
                for repeat in range(method.repeats)
            ]
            work = [
                (i, n) for i, n in mine if earlier.get((i.instance_id, n), "failed") == "failed"
            ]
            if done := len(mine) - len(work):
                logger.info("resuming: %d of %d replies are in the log", done, len(mine))

            def conduct(batch: list[_Asking], stop: threading.Event) -> list[Record]:
                records = self._ask(model, batch)
                log.append(*records)
                return records

            failures = 0
            batches = self._batches(work, model.batch_size)
            with closing(interview_all(conduct, batches, model=model)) as answered:
                for record in (record for records in answered for record in records):
                    progress(done := done + 1, len(mine))
                    # A rerun meets all the old failures in a row, and must get past them.
                    if record.prompt and (record.instance_id, record.repeat) not in earlier:
                        failures = failures + 1 if record.reply.status == "failed" else 0
                    if failures == _MOST_FAILURES_IN_A_ROW:
                        raise BackendError(
                            f"{failures} requests in a row failed: {record.reply.detail}"
                        )

    def _batches(self, work: Sequence[tuple[Item, int]], size: int) -> Iterator[list[_Asking]]:
        """Audio is read here, in the order of the files, and not by the threads that ask."""
        askings = ((item, repeat, self._request(item, repeat)) for item, repeat in work)
        return iter(lambda: list(islice(askings, size)), [])

    def _request(self, item: Item, repeat: int) -> Request | AudioError:
        method = self._method
        try:
            turns = [self._turn(item)]
            if example := self._examples.get(item.instance_id):
                turns[:0] = self._turn(example), Turn("assistant", (example.answer.title(),))
        except AudioError as error:
            return error
        weighs = method.mode == "probability"
        draw = crc32(f"{method.seed} {item.instance_id} {repeat}".encode()) >> 1
        return Request(
            tuple(turns),
            max_tokens=1 if weighs else method.max_tokens,
            choices=SPELLINGS if weighs else (),
            temperature=method.temperature,
            seed=draw if method.temperature else None,
        )

    def _turn(self, item: Item) -> Turn:
        audio = () if self._method.ablation == "slots" else (self._audio(item.instance_id),)
        return Turn("user", (self._method.prompt(item), *audio))

    def _load(self, instance_id: str) -> Audio:
        samples = self._benchmark.audio(instance_id)
        return Audio(self._method.as_heard(self._by_id[instance_id], samples))

    def _ask(self, model: Model, batch: list[_Asking]) -> list[Record]:
        requests = [request for _, _, request in batch if isinstance(request, Request)]
        replies = iter(model.ask(requests) if requests else ())
        records = []
        for item, repeat, request in batch:
            example = self._examples.get(item.instance_id)
            is_sent = isinstance(request, Request)
            records.append(
                Record(
                    instance_id=item.instance_id,
                    repeat=repeat,
                    prompt=self._method.prompt(item) if is_sent else None,
                    example=example.instance_id if example else None,
                    reply=next(replies) if is_sent else Reply("", "failed", detail=str(request)),
                )
            )
        return records
