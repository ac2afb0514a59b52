"""The ``detect`` run: a detector's score and verdict for every clip of a corpus."""

import csv
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from earwitness.analysis.batch_worker import ClipScore, Worker, start_worker
from earwitness.base.files import atomic_path
from earwitness.corpora import Clip, Corpus
from earwitness.detectors import Detector, DetectorSpec
from earwitness.detectors.sharing import needs_the_device_alone
from earwitness.evidence import Reference, load_reference
from earwitness.measurements import FeatureTable, measure_clips
from earwitness.runs import Progress, map_items, no_progress, open_run, process_pool, read_log

KIND = "detect"

_FEWEST_FOR_A_POOL = 32  # clips; starting the workers costs about as much as scoring these
_SCORE_COLUMNS = (
    "file_id",
    "spoof_score",
    "verdict",
    "error",
    "threshold",
    "bonafide_below",
    "spoof_probability",
    "reason",
)
_CORPUS_COLUMNS = ("label", "attack", "partition")


@dataclass(frozen=True, slots=True)
class DetectRun:
    """Each clip's result, in the corpus's order, and what the detector warns of."""

    scores: Sequence[ClipScore]
    warnings: Sequence[str]


def detect_corpus(
    corpus: Corpus,
    folder: Path,
    spec: DetectorSpec,
    *,
    reference: Reference | str | Path | None = None,
    source: Path | None = None,
    jobs: int | None = 1,
    progress: Progress = no_progress,
) -> DetectRun:
    """Score a corpus into the run ``folder``, and write its ``scores.csv``.

    A second call scores only the clips that are missing, failed or changed.

    Parameters
    ----------
    source
        Where the corpus was read from, for the record.
    jobs
        ``None`` is one for each core, but a single copy of a large model or of one on a GPU.
    progress
        Goes through the clips twice: to measure them, which finds silence, and to score them.
    """
    reference = load_reference(reference) if spec.is_tool_only else None
    detector, clips = spec.load(reference=reference), list(corpus)
    settings = spec.settings() | {
        "reference_sha256": reference and _digest(reference),
        "clips": len(clips),
        "clips_sha256": _digest(sorted(clip.file_id for clip in clips)),
    }
    details = _details(detector, spec, corpus, source)
    with open_run(folder, kind=KIND, settings=settings, details=details) as log:
        table = measure_clips([clip.path for clip in clips], jobs=jobs, progress=progress)
        scores = {score.file_id: score for score in read_log(folder, ClipScore)}
        to_do = [
            i
            for i, clip in enumerate(clips)
            if not _is_done(scores.get(clip.file_id), table.sha256s[i])
        ]
        results = _score(detector, spec, reference, clips, table, to_do, jobs=jobs)
        for count, score in enumerate(results, start=len(clips) - len(to_do) + 1):
            log.append(score)
            scores[score.file_id] = score
            progress(count, len(clips))

    ordered = [scores[clip.file_id] for clip in clips]
    with open_run(folder, kind=KIND, settings=settings, details=details | _totals(ordered, spec)):
        _write_scores(folder / "scores.csv", clips, ordered)
    return DetectRun(ordered, list(dict.fromkeys(text for one in ordered for text in one.warnings)))


def _is_done(score: ClipScore | None, sha256: str | None) -> bool:
    return score is not None and score.error is None and score.sha256 == sha256


def _score(
    detector: Detector,
    spec: DetectorSpec,
    reference: Reference | None,
    clips: Sequence[Clip],
    table: FeatureTable,
    to_do: Sequence[int],
    *,
    jobs: int | None,
) -> Iterator[ClipScore]:
    if jobs is None and (len(to_do) < _FEWEST_FOR_A_POOL or needs_the_device_alone(detector)):
        jobs = 1
    items = ((None, (clips[i], table.take([i]))) for i in to_do)
    with process_pool(jobs) as pool:
        setup = partial(start_worker, spec, reference, jobs) if pool else partial(Worker, detector)
        for _, score in map_items(setup, items, executor=pool):
            yield score


def _details(
    detector: Detector, spec: DetectorSpec, corpus: Corpus, source: Path | None
) -> dict[str, Any]:
    return {
        "detector": detector.name,
        "checkpoint": spec.checkpoint and str(spec.checkpoint),
        "protocol": spec.protocol,
        "parameters": getattr(detector, "n_parameters", None),
        "device": str(getattr(detector, "device", "cpu")),
        "corpus": corpus.name,
        "corpus_path": source and str(source.resolve()),
        "partitions": corpus.partitions,
    }


def _totals(scores: Sequence[ClipScore], spec: DetectorSpec) -> dict[str, float | None]:
    """Tool-only's work is the measuring, which may come from the cache, so it has no time."""
    return {
        "audio_s": sum(score.audio_s for score in scores),
        "compute_s": None if spec.is_tool_only else sum(score.compute_s for score in scores),
    }


def _write_scores(path: Path, clips: Sequence[Clip], scores: Sequence[ClipScore]) -> None:
    known = [name for name in _CORPUS_COLUMNS if any(getattr(clip, name) for clip in clips)]
    with (
        atomic_path(path) as partial_path,
        partial_path.open("w", newline="", encoding="utf-8") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*_SCORE_COLUMNS, *known])
        for clip, score in zip(clips, scores, strict=True):
            cells = [getattr(score, name) for name in _SCORE_COLUMNS]
            writer.writerow(cells + [getattr(clip, name) for name in known])


def _digest(document: Any) -> str:
    return hashlib.sha256(msgspec.json.encode(document)).hexdigest()
