"""The answer that a corpus's labels imply for each clip."""

from collections.abc import Iterator

from msgspec.structs import replace

from earwitness.base.errors import InputError
from earwitness.corpora import Clip, Corpus
from earwitness.detectors.holi import METHODS, Answer, Method

_SHORT: dict[str, Method] = {
    "tts": "text to speech synthesis",
    "vc": "voice conversion",
    "editing": "speech editing",
    "splicing": "cut and paste",
    "codec": "codec resynthesis",
    "vocoder": "vocoder resynthesis",
}
_PARTLY_FAKE: dict[str, Method] = {
    "PartialSpoof": "cut and paste",
    "HAD": "cut and paste",
    "DailyTalkEdit": "speech editing",
}
# A13 to A15 convert the voice of a synthesiser. Their input is text, so they count as synthesis.
_LOGICAL_ACCESS: dict[str | None, Method] = {
    f"A{number:02}": _SHORT["vc" if number in (5, 6, 17, 18, 19) else "tts"]
    for number in range(1, 20)
}
_EDGE_S = 0.05  # segment labels are made of whole frames, and can stop short of the end


def parse_method(text: str) -> Method:
    """A method, by its name or a short form.

    >>> parse_method("TTS"), parse_method("cut-and-paste")
    ('text to speech synthesis', 'cut and paste')
    """
    words = " ".join(text.lower().replace("-", " ").replace("_", " ").split())
    if method := (_SHORT | {name: name for name in METHODS}).get(words):
        return method
    raise InputError(f'the method is "{text}"; expected {", ".join(_SHORT)}, or a full name')


def true_answers(corpus: Corpus, *, method: Method | None = None) -> Iterator[tuple[Clip, Answer]]:
    """Every clip, with all that is known of its answer. ``method`` is for spoofs that name none.

    A spoof is wholly fake, unless its corpus is one of partly fake speech.
    """
    clips = list(corpus)
    has_segments = corpus.name in _PARTLY_FAKE or any(clip.spoof_regions for clip in clips)
    for clip in clips:
        if clip.label != "spoof":
            yield clip, Answer("real" if clip.label else None)
            continue
        regions = tuple((round(a, 3), round(b, 3)) for a, b in clip.spoof_regions or ())
        yield (
            clip,
            Answer(
                "fake",
                _method(clip, corpus.name) or method,
                (regions or None) if has_segments else "all",
                clip.attributes.get("semantic_influence"),
            ),
        )


def for_duration(answer: Answer, duration_s: float) -> Answer:
    """The same answer, but that one region which spans the recording becomes ``all``."""
    match answer.regions(duration_s):
        case [(start, end)] if start <= _EDGE_S and end >= duration_s - _EDGE_S:
            return replace(answer, fake_region="all")
    return answer


def _method(clip: Clip, corpus: str) -> Method | None:
    if named := clip.attributes.get("spoof_method"):
        try:
            return parse_method(named)
        except InputError as error:
            raise InputError(f"{corpus}, clip {clip.file_id}: {error}") from None
    if corpus in _PARTLY_FAKE:
        return _PARTLY_FAKE[corpus]
    return _LOGICAL_ACCESS.get(clip.attack) if clip.file_id.startswith("LA_") else None
