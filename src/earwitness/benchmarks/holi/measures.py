"""The paper's metrics, each as a statistic that can be taken again on a resample of the clips."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from earwitness.benchmarks.holi.records import Record
from earwitness.detectors.holi import METHODS, spoof_score
from earwitness.metrics import eer
from earwitness.metrics.localisation import cell_counts

Measure: TypeAlias = Callable[[NDArray[np.intp]], float | None]


def measures(records: Sequence[Record], grades: Mapping[str, int | None]) -> dict[str, Measure]:
    """By name, for labelled clips that have a reply. A statistic takes indices of ``records``."""
    answers, truths = [r.answer for r in records], [r.truth for r in records]
    verdicts = [(t.real_or_fake, a.real_or_fake) for t, a in zip(truths, answers, strict=True)]
    methods = [
        (_method_class(t.spoof_method), _method_class(a.spoof_method))
        for t, a in zip(truths, answers, strict=True)
    ]
    is_partial = [isinstance(truth.fake_region, tuple) for truth in truths]
    cells = np.zeros((len(records), 3))
    for row in np.flatnonzero(is_partial).tolist():
        duration_s = records[row].reply.sent_s
        [cells[row]] = cell_counts(
            [truths[row].regions(duration_s)], [answers[row].regions(duration_s)]
        )
    given = [grades.get(record.file_id) for record in records]
    found = [
        sum(word in (answer.semantic_influence or "") for word in record.keywords)
        for record, answer in zip(records, answers, strict=True)
    ]
    return {
        "accuracy": _accuracy(verdicts),
        "macro_f1": _macro_f1(verdicts, every_class=True, classes=("real", "fake")),
        "eer": _eer(records),
        "method_accuracy": _accuracy(methods),
        "method_macro_f1": _macro_f1(methods, every_class=False, classes=METHODS),
        "seg_f1": _ratio(2 * cells[:, 0], cells[:, 1] + cells[:, 2]),
        "judge_score": _ratio([g or 0 for g in given], [g is not None for g in given]),
        "keyword_coverage": _ratio(found, [len(record.keywords) for record in records]),
    }


def _method_class(method: str | None) -> str | None:
    """The paper scores synthesis and conversion as one class."""
    return METHODS[0] if method == "voice conversion" else method


def _ratio(numerators: ArrayLike, denominators: ArrayLike) -> Measure:
    above, below = np.asarray(numerators, float), np.asarray(denominators, float)
    return lambda drawn: float(above[drawn].sum() / n) if (n := below[drawn].sum()) else None


def _accuracy(pairs: Sequence[tuple[Hashable, Hashable]]) -> Measure:
    known = [true is not None for true, _ in pairs]
    return _ratio([true is not None and true == said for true, said in pairs], known)


def _macro_f1(
    pairs: Sequence[tuple[Hashable, Hashable]], *, classes: Sequence[Hashable], every_class: bool
) -> Measure:
    """`metrics.macro_f1` from counts, since it is taken thousands of times."""
    size = len(classes) + 1
    number = {name: index for index, name in enumerate((None, *classes))}
    codes = np.array([number[true] * size + number[said] for true, said in pairs], np.intp)

    def measure(drawn: NDArray[np.intp]) -> float | None:
        confusion = np.bincount(codes[drawn], minlength=size**2).reshape(size, size)[1:]
        true, said = confusion.sum(axis=1), confusion[:, 1:].sum(axis=0)
        f1 = 2 * confusion[:, 1:].diagonal() / np.maximum(true + said, 1)
        return float(f1[every_class | (true > 0)].mean()) if true.any() else None

    return measure


def _eer(records: Sequence[Record]) -> Measure:
    scores = np.array([spoof_score(record.reply) for record in records], float)
    is_spoof = np.array([record.truth.real_or_fake == "fake" for record in records], bool)

    def measure(drawn: NDArray[np.intp]) -> float | None:
        scored = drawn[~np.isnan(scores[drawn])]
        has_both = 0 < is_spoof[scored].sum() < len(scored)
        return eer(scores[scored], is_spoof=is_spoof[scored]) if has_both else None

    return measure
