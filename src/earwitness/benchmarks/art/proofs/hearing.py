"""Whether the spoken questions can be understood: a recogniser's word error rate."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from earwitness.alm import Audio
from earwitness.audio import SAMPLE_RATE
from earwitness.base.errors import BackendError, InputError
from earwitness.base.extras import require
from earwitness.benchmarks.art.benchmark import Benchmark
from earwitness.benchmarks.art.items import Item
from earwitness.runs import Progress, no_progress

_BATCH = 8


@dataclass(frozen=True, slots=True)
class Hearing:
    """Over the distinct questions. ``misheard`` maps each that had an error to its transcript."""

    model: str
    questions: int
    words: int
    errors: int
    word_error_rate: float
    misheard: dict[str, str]


def hear_questions(
    benchmark: Benchmark,
    items: Sequence[Item],
    *,
    model: str,
    device: str | None = None,
    progress: Progress = no_progress,
) -> Hearing:
    distinct = list({item.question: item for item in items if item.timeline}.values())
    if not distinct:
        raise InputError("--asr needs a set from `art build`, which says where each question ends")
    require("neural", "torch", "transformers", purpose="Transcribing")
    from earwitness.alm.local.whisper import Transcriber

    heard: dict[str, str] = {}
    with closing(Transcriber(model, device=device)) as transcriber:
        for start in range(0, len(distinct), _BATCH):
            batch = distinct[start : start + _BATCH]
            spoken = [
                Audio(benchmark.audio(i.instance_id)[: round(i.timeline[0].end_s * SAMPLE_RATE)])
                for i in batch
            ]
            for item, text in zip(batch, transcriber.transcribe(spoken), strict=True):
                if not isinstance(text, str):
                    raise BackendError(f"{model} cannot transcribe: {text.detail}")
                heard[item.question] = text
            progress(len(heard), len(distinct))
    errors = {question: word_errors(question, text) for question, text in heard.items()}
    words, wrong = sum(len(_words(question)) for question in heard), sum(errors.values())
    misheard = {question: heard[question] for question, count in errors.items() if count}
    return Hearing(model, len(heard), words, wrong, wrong / words, misheard)


def word_errors(reference: str, transcript: str) -> int:
    """Substitutions, insertions and deletions, whatever the case and punctuation.

    >>> word_errors("Do you hear more barks than bells?", "do you here more barks, bells")
    2
    """
    heard = _words(transcript)
    costs = list(range(len(heard) + 1))
    for word in _words(reference):
        above, costs = costs, [costs[0] + 1]
        for index, other in enumerate(heard):
            costs.append(min(above[index] + (word != other), above[index + 1] + 1, costs[-1] + 1))
    return costs[-1]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", re.sub("['’]", "", text.lower()))
