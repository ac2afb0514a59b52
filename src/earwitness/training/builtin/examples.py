"""From a clip to the cues of its versions: through random channels, and made again by vocoders."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
from numpy.random import Generator

from earwitness.audio import SAMPLE_RATE, Samples, load_audio, transforms
from earwitness.base.arrays import read_arrays, write_arrays
from earwitness.detectors.builtin.listening import WINDOW
from earwitness.detectors.builtin.tiles import (
    CUES_VERSION,
    FRAME_S,
    Cues,
    Encode,
    audible_span,
    measure_tile,
    split,
)
from earwitness.synthesis import Synthesizer
from earwitness.training.augment import one_of
from earwitness.training.builtin.channels import Route
from earwitness.training.builtin.recipe import Recipe
from earwitness.training.builtin.sounds import other_sound
from earwitness.training.builtin.vocoders import VOCODERS, NeuralCodec

Kind = Literal["bonafide", "spoof", "made", "other"]

SENTENCES = Path(__file__).with_name("sentences.txt").read_text().splitlines()
# Each version is pooled whole, over a window of the timeline, and over one second.
LENGTHS = (None, WINDOW, 62)

_EXCERPT = int(3.2 * SAMPLE_RATE)
_VOCODED_SHARE, _CODED_SHARE = 0.3, 0.12  # of the real clips


class Source(NamedTuple):
    """A clip at ``path``, a ``sentence`` for a voice, or neither for a sound that is made up."""

    key: str
    kind: Kind
    group: str
    path: Path | None = None
    sentence: str | None = None


class Row(msgspec.Struct, frozen=True):
    kind: Kind
    is_clean: bool
    seconds: list[float]
    maker: str | None = None


class _Stored(msgspec.Struct, frozen=True):
    format_version: int
    rows: list[Row]


@dataclass(frozen=True)
class Maker:
    """Measures a source's versions into a file of ``folder``, unless that is there already."""

    recipe: Recipe
    folder: Path
    device: str | None

    def path(self, source: Source) -> Path:
        key = f"{CUES_VERSION} {source.key} {source.kind}".encode()
        return self.folder / f"{hashlib.sha256(key).hexdigest()[:24]}.npz"

    def read(self, source: Source) -> tuple[list[Row], Cues]:
        """Each cue's array is (rows, `LENGTHS`, measurements)."""
        found, cues = read_arrays(self.path(source), _Stored, what="cues", newest_version=1)
        return found.rows, cues

    def __call__(self, source: Source) -> None:
        rng = np.random.default_rng([self.recipe.seed, int(self.path(source).stem, 16)])
        rows, pooled = [], []
        for kind, maker, is_clean, samples in self._versions(source, rng):
            first, last = audible_span(samples)
            for part in split(samples[first:last])[:1]:
                tile = measure_tile(part, None if kind == "other" else self._encode)
                sizes = [min(length or len(tile), len(tile)) for length in LENGTHS]
                pooled.append([tile[rng.integers(len(tile) - n + 1) :][:n].pooled() for n in sizes])
                rows.append(Row(kind, is_clean, [size * FRAME_S for size in sizes], maker))
        arrays = {
            cue: np.array([[cues[cue] for cues in row] for row in pooled], np.float16)
            for cue in (pooled[0][0] if pooled else ())
        }
        write_arrays(self.path(source), _Stored(1, rows), arrays, compress=False)

    def _versions(
        self, source: Source, rng: Generator
    ) -> Iterator[tuple[Kind, str | None, bool, Samples]]:
        whole = self._sound(source, rng)
        first, last = audible_span(whole)

        def excerpt() -> Samples:
            return whole[rng.integers(first, max(last - _EXCERPT, first) + 1) :][:_EXCERPT]

        def carried(samples: Samples) -> Samples:
            return Route.draw(rng).carry(samples, rng, self._noises)

        maker = source.group if source.sentence else None
        yield source.kind, maker, True, excerpt()
        for _ in range(self.recipe.views - 1 if source.path else 1):
            yield source.kind, maker, False, carried(excerpt())
        if source.kind == "bonafide":
            chance = rng.random()
            if chance < _VOCODED_SHARE:
                maker = one_of(list(VOCODERS), rng)
                made = VOCODERS[maker](excerpt(), rng)
            elif self.recipe.neural_codec and chance < _VOCODED_SHARE + _CODED_SHARE:
                maker, made = self.recipe.neural_codec, self._codec(excerpt(), rng)
            else:
                return
            yield "made", maker, True, made
            yield "made", maker, False, carried(made)

    def _sound(self, source: Source, rng: Generator) -> Samples:
        if source.path:
            return load_audio(source.path).samples
        if source.sentence:
            return self._synthesizer.speak(source.sentence, source.group)
        return other_sound(rng, self._noises)

    @cached_property
    def _noises(self) -> Sequence[Samples]:
        return (
            list(transforms.read_sounds(self.recipe.noises).values()) if self.recipe.noises else []
        )

    @cached_property
    def _encode(self) -> Encode | None:
        return self.recipe.load_encoder(self.device)

    @cached_property
    def _codec(self) -> NeuralCodec:
        return NeuralCodec(str(self.recipe.neural_codec))

    @cached_property
    def _synthesizer(self) -> Synthesizer:
        return Synthesizer()
