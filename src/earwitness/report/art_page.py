"""The listening test for a person: one page that needs no server, and holds no answer."""

from collections.abc import Sequence
from random import Random

from earwitness.audio import SAMPLE_RATE, wav_bytes
from earwitness.base.errors import AudioError, InputError
from earwitness.benchmarks.art.benchmark import Benchmark
from earwitness.benchmarks.art.items import Item, digest
from earwitness.report.pages.environment import render


def listening_page(benchmark: Benchmark, items: Sequence[Item], *, seed: int) -> bytes:
    """The items in a random order, since that of the published files gives the answers away."""
    clips = [(item.instance_id, *_playable(benchmark, item)) for item in items]
    Random(seed).shuffle(clips)
    return render("art.html", clips=clips, name=digest(items)[:16])


def _playable(benchmark: Benchmark, item: Item) -> tuple[str, bytes]:
    try:
        if (content := benchmark.encoded(item.instance_id)).startswith(b"fLaC"):
            return "flac", content
        return "wav", wav_bytes(benchmark.audio(item.instance_id), sample_rate=SAMPLE_RATE)
    except AudioError as error:
        raise InputError(f"{item.instance_id}: {error}") from error
