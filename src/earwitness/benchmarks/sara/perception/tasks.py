"""Questions whose answers are known because the recording is built to give them.

Each function takes the index of the true option, and gives the recording.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from earwitness.audio import SAMPLE_RATE, Samples
from earwitness.audio.transforms import add_echo, add_white_noise
from earwitness.benchmarks.sara.aspects import Aspect
from earwitness.benchmarks.sara.perception.studio import (
    PHRASES,
    WORDS,
    Studio,
    joined,
    levelled,
    silence,
)

T = TypeVar("T")

VERSION = 1
"""Raise this with any change to what the tasks sound like, so that old runs are not resumed."""

ACCENTS = {"American": "en-us", "Southern English": "en-gb-x-rp", "Scottish": "en-gb-scotland"}

_VARIANTS = ("m1", "m2", "m3", "f2", "f3")
_BROKEN_SENTENCES = (
    ("I think we left it", "in", "the garden"),
    ("She told me to call", "my", "brother"),
    ("They will arrive", "on", "Monday morning"),
    ("We could always go", "by", "the early train"),
    ("He wanted to know", "why", "we were late"),
    ("You may have to wait", "for", "an hour"),
)
_THREE_TIMES = "A sentence is said three times. "
_TIMES = ("The first time", "The second time", "The third time")


@dataclass(frozen=True, slots=True)
class Task:
    aspect: Aspect
    name: str
    record: Callable[[Studio, int], Samples]
    question: str
    options: tuple[str, ...]
    needs_sounds: bool = False


def _placed(studio: Studio, truth: int, marked: T, *others: T) -> list[T]:
    """``marked`` at the place ``truth``, among the others in a random order."""
    values = [others[place] for place in studio.rng.permutation(len(others))]
    values.insert(truth, marked)
    return values


def _pitch(studio: Studio, truth: int) -> Samples:
    (phrase,) = studio.pick(PHRASES)
    return joined([studio.say(phrase, semitones=by) for by in _placed(studio, truth, 3.5, 0, -3)])


def _stress(studio: Studio, truth: int) -> Samples:
    words = [
        studio.say(word, rate=0.8, semitones=3)
        if place == truth
        else levelled(studio.say(word), db=-7)
        for place, word in enumerate(studio.pick(WORDS, 4))
    ]
    return joined(words, 0.25)


def _interruption(studio: Studio, truth: int) -> Samples:
    head, word, tail = _BROKEN_SENTENCES[studio.rng.integers(len(_BROKEN_SENTENCES))]
    if truth == 3:
        return joined([studio.say(f"{head} {word} {tail}.")])
    before, after = studio.say(f"{head},"), studio.say(f"{word} {tail}.")
    if truth == 2:
        return joined([before, after], 1.3)
    between = [studio.say("um,", rate=0.6)] if truth == 0 else [studio.say(f"{word},")] * 2
    return joined([before, *between, after], 0.25)


def _pause(studio: Studio, truth: int) -> Samples:
    words = [studio.say(word) for word in studio.pick(WORDS, 4)]
    return joined(words, _placed(studio, truth, 1.1, 0.25, 0.3))


def _pace(studio: Studio, truth: int) -> Samples:
    (phrase,) = studio.pick(PHRASES)
    return joined([studio.say(phrase, rate=rate) for rate in _placed(studio, truth, 1.5, 1, 0.75)])


def _pace_change(studio: Studio, truth: int) -> Samples:
    (word,) = studio.pick(WORDS)
    rising = (0.7, 0.8, 0.92, 1.06, 1.22, 1.4)
    rates = (rising, rising[::-1], [rising[studio.rng.integers(1, 5)]] * 6)[truth]
    gaps = [0.45 / rate**2 for rate in np.convolve(rates, [0.5, 0.5], "valid")]
    return joined([studio.say(word, rate=rate) for rate in rates], gaps)


def _accent(studio: Studio, truth: int) -> Samples:
    voice = f"espeak/{list(ACCENTS.values())[truth]}+{studio.pick(_VARIANTS)[0]}"
    return joined([studio.say(phrase, voice=voice) for phrase in studio.pick(PHRASES, 3)])


def _whisper(studio: Studio, truth: int) -> Samples:
    (phrase,) = studio.pick(PHRASES)
    variants = _placed(studio, truth, "whisper", *studio.pick(_VARIANTS, 2))
    return joined([studio.say(phrase, voice=f"espeak/en-us+{variant}") for variant in variants])


def _breath(studio: Studio, truth: int) -> Samples:
    speech, breath = studio.say(studio.pick(PHRASES)[0]), studio.breath()
    slots = [breath if place == truth else silence(len(breath) / SAMPLE_RATE) for place in range(3)]
    return joined([piece for slot in slots for piece in (slot, speech)], 0.22)


def _sound(studio: Studio, truth: int) -> Samples:
    speech = studio.say(studio.pick(PHRASES)[0])
    return joined(_placed(studio, truth, studio.sound(), speech, speech), 0.5)


def _defect(studio: Studio, truth: int) -> Samples:
    speech = joined([studio.say(phrase) for phrase in studio.pick(PHRASES, 2)])
    if truth == 0:
        spoiled = add_white_noise(speech, snr_db=studio.rng.uniform(5, 12), rng=studio.rng)
    elif truth == 1:
        spoiled = add_echo(speech, delay=int(studio.rng.integers(3200, 4800)), gain=0.6)
    elif truth == 2:
        spoiled = speech.clip(-0.015, 0.015)
    else:
        hz = np.fft.rfftfreq(len(speech), 1 / SAMPLE_RATE)
        low = np.fft.rfft(speech) / np.sqrt(1 + (hz / studio.rng.uniform(600, 900)) ** 16)
        spoiled = np.fft.irfft(low, len(speech)).astype(np.float32)
    return levelled(spoiled)


def _loudness(studio: Studio, truth: int) -> Samples:
    speech = studio.say(studio.pick(PHRASES)[0])
    return joined([levelled(speech, db=db) for db in _placed(studio, truth, 0, -7, -14)])


TASKS = (
    Task("prosody", "pitch", _pitch, _THREE_TIMES + "When is the pitch highest?", _TIMES),
    Task(
        "prosody",
        "stress",
        _stress,
        "Four words are said. Which one is stressed?",
        ("The first word", "The second word", "The third word", "The fourth word"),
    ),
    Task(
        "disfluency",
        "interruption",
        _interruption,
        "What interrupts the sentence?",
        ("A filler, such as um", "A repeated word", "A long silence", "Nothing: it is fluent"),
    ),
    Task(
        "disfluency",
        "pause",
        _pause,
        "Four words are said. Where does the speaker pause longest?",
        ("After the first word", "After the second word", "After the third word"),
    ),
    Task("speed", "pace", _pace, _THREE_TIMES + "When is it said fastest?", _TIMES),
    Task(
        "speed",
        "pace_change",
        _pace_change,
        "A word is said six times. What happens to the pace?",
        ("It gets faster", "It gets slower", "It stays the same"),
    ),
    Task("speaking_style", "accent", _accent, "Which accent does the voice have?", tuple(ACCENTS)),
    Task("speaking_style", "whisper", _whisper, _THREE_TIMES + "When is it whispered?", _TIMES),
    Task(
        "liveliness",
        "breath",
        _breath,
        _THREE_TIMES + "When can a breath be heard?",
        ("Before the first time", "Before the second time", "Before the third time", "Never"),
    ),
    Task(
        "liveliness",
        "sound",
        _sound,
        "A sentence is said twice. When does someone sneeze, cough or laugh?",
        ("Before the first time", "Between the two times", "After the second time"),
        needs_sounds=True,
    ),
    Task(
        "quality",
        "defect",
        _defect,
        "What spoils the recording?",
        ("A steady hiss", "An echo", "Harsh distortion", "A muffled sound"),
    ),
    Task("quality", "loudness", _loudness, _THREE_TIMES + "When is it loudest?", _TIMES),
)
