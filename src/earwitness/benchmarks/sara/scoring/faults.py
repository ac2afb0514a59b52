"""What keeps a run's figures from being final."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from earwitness.base.faults import Fault
from earwitness.benchmarks.sara.items import Item
from earwitness.benchmarks.sara.records import Details, Log


def find_faults(
    folder: Path, details: Details, log: Log, items: Sequence[Item], *, is_judged: bool
) -> Iterator[Fault]:
    def fault(kind: str, what: str, causes: Mapping[str, str | None], outcome: str) -> list[Fault]:
        return [
            Fault(
                kind,
                str(folder),
                f"{what}: {len(causes):,}, such as {first}" + (f" ({cause})" if cause else ""),
                outcome,
                list(causes),
            )
            for first, cause in list(causes.items())[:1]
        ]

    again = "run the command again to retry them" if details.modes else "import them again"
    failed = {item.key: item.reply.detail for item in items if item.trace.status == "error"}
    yield from fault("failed", "requests without a reply", failed, f"they are not scored; {again}")
    lost = {" ".join(key): one.error for key, one in log.searches.items() if one.error}
    yield from fault("failed", "word searches that failed", lost, f"they are not scored; {again}")

    spoken = sum(clip.voice is not None for clip in log.clips.values())
    planned = details.answers + (details.clips + spoken) * len(details.modes) + details.searches
    if (missing := planned - len(log.answers) - len(log.searches)) > 0:
        message = f"the run lacks {missing:,} of its {planned:,} replies and searches"
        yield Fault("unfinished", str(folder), message, "run its command again to go on", [])

    unjudged = {
        f"{item.key} {aspect}": None
        for item in items
        for aspect in item.trace.aspects
        if is_judged and item.trace.verdict and aspect not in item.stances
    }
    outcome = "they count in no measure of the reasons; `earwitness sara judge` retries failures"
    yield from fault("unjudged", "remarks that the judges did not decide", unjudged, outcome)
