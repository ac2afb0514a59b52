"""From requests to the tensors that a model reads, padded so that all replies start together."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from transformers import BatchFeature

from earwitness.alm.local.families import Family
from earwitness.alm.protocol import Audio, Request, Turn
from earwitness.audio import SAMPLE_RATE
from earwitness.base.errors import BackendError, InputError

SHORTEST_S = 0.1
"""Below this, some encoders raise and others give no audio token and still an answer."""


class TextPrompts:
    """For a causal text model, with its chat template if it has one."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        tokenizer.padding_side = "left"
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token

    def kind(self, request: Request) -> Hashable:
        """Only requests of the same kind can share a batch."""
        return None

    def encode(self, requests: Sequence[Request]) -> BatchFeature:
        return self._tokenize([self._render(request) + request.prefix for request in requests])

    def count_audio_tokens(self, input_ids: torch.Tensor) -> int | None:
        return None

    def heard_s(self, request: Request) -> float:
        return 0.0

    def _render(self, request: Request) -> str:
        if not self.tokenizer.chat_template:
            return "".join(f"{turn.text}\n" for turn in request.turns)
        return _apply_template(self.tokenizer, [_as_text(turn, "") for turn in request.turns])

    def _tokenize(self, texts: list[str]) -> BatchFeature:
        # A chat template writes the special tokens itself.
        plain = not self.tokenizer.chat_template
        tokens = self.tokenizer(
            texts, padding=True, add_special_tokens=plain, return_token_type_ids=False
        )
        return BatchFeature(dict(tokens), tensor_type="pt")


class Seq2SeqPrompts(TextPrompts):
    """For an encoder and a decoder, such as T5. The prefix goes to the decoder."""

    def __init__(self, tokenizer: Any, *, start_token_id: int) -> None:
        super().__init__(tokenizer)
        tokenizer.padding_side = "right"
        self._start_token_id = start_token_id

    def kind(self, request: Request) -> Hashable:
        return request.prefix

    def encode(self, requests: Sequence[Request]) -> BatchFeature:
        batch = self._tokenize([self._render(request).rstrip() for request in requests])
        prefix = self.tokenizer.encode(requests[0].prefix, add_special_tokens=False)
        batch["decoder_input_ids"] = torch.tensor([[self._start_token_id, *prefix]] * len(requests))
        return batch


class AudioPrompts(TextPrompts):
    """For an audio language model, through its processor."""

    def __init__(self, processor: Any, family: Family) -> None:
        super().__init__(processor.tokenizer)
        self._processor = processor
        self._family = family
        self._audio_token_id = self.tokenizer.convert_tokens_to_ids(processor.audio_token)
        self._template = processor if processor.chat_template else self.tokenizer
        self._inline = family.placeholder_in_text and not self._template_marks_audio()

    def kind(self, request: Request) -> Hashable:
        lengths = frozenset(len(audio.samples) for audio in request.recordings)
        return bool(lengths) if self._family.ignores_padding else lengths

    def encode(self, requests: Sequence[Request]) -> BatchFeature:
        for request in requests:
            texts = [request.prefix, *(turn.text for turn in request.turns)]
            self.check([audio.duration_s for audio in request.recordings], texts)
        return self._encode(requests)

    def count_audio_tokens(self, input_ids: torch.Tensor) -> int | None:
        return int((input_ids == self._audio_token_id).sum())

    @property
    def longest_s(self) -> float:
        """The seconds of one recording that are heard."""
        return self._family.longest_s(self._processor) or float("inf")

    def heard_s(self, request: Request) -> float:
        return sum((min(audio.duration_s, self.longest_s) for audio in request.recordings), 0.0)

    def check(self, durations_s: Sequence[float], texts: Sequence[str]) -> None:
        """Refuse a conversation whose recordings or texts the model cannot take."""
        count, most = len(durations_s), self._family.most_recordings
        if most is not None and count > most:
            raise InputError(f"{self._family.name} takes {most} recording at a time, not {count}")
        if (shortest_s := min(durations_s, default=SHORTEST_S)) < SHORTEST_S:
            raise InputError(f"a recording lasts {shortest_s:.3f} s; the least is {SHORTEST_S} s")
        placeholder = self._processor.audio_token
        if any(placeholder in text for text in texts):
            raise InputError(f"the text holds {placeholder}, which this model reserves for audio")

    def _encode(self, requests: Sequence[Request]) -> BatchFeature:
        texts = [self._render(request) + request.prefix for request in requests]
        recordings = [audio.samples for request in requests for audio in request.recordings]
        start = self.tokenizer.bos_token
        batch: BatchFeature = self._processor(
            text=texts,
            audio=recordings or None,
            text_kwargs={
                "padding": True,
                "padding_side": "left",
                "add_special_tokens": not (start and texts[0].startswith(start)),
            },
            audio_kwargs={"sampling_rate": SAMPLE_RATE},
            return_tensors="pt",
        )
        return batch

    def _render(self, request: Request) -> str:
        placeholder = self._processor.audio_token
        messages = [
            _as_text(turn, placeholder) if self._inline else _as_parts(turn)
            for turn in request.turns
        ]
        text = _apply_template(self._template, messages)
        if text.count(placeholder) < len(request.recordings):
            raise BackendError(
                "the model's chat template leaves out the audio, so the model would not hear it; "
                f"use a template that writes {placeholder} for each recording"
            )
        return text

    def _template_marks_audio(self) -> bool:
        probe = [{"role": "user", "content": [{"type": "audio", "audio": ""}]}]
        try:
            return self._processor.audio_token in _apply_template(self._template, probe)
        except TypeError:
            return False


class VoxtralPrompts(AudioPrompts):
    """Voxtral has no chat template: its tokenizer takes the conversation, with audio as WAV."""

    def kind(self, request: Request) -> Hashable:
        return super().kind(request), request.prefix

    def _encode(self, requests: Sequence[Request]) -> BatchFeature:
        batch: BatchFeature = self._processor.apply_chat_template(
            [self._conversation(request) for request in requests],
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
        )
        if requests[0].prefix:
            ids = self.tokenizer.encode(requests[0].prefix, add_special_tokens=False)
            prefix = torch.tensor([ids] * len(requests))
            for name, tail in (("input_ids", prefix), ("attention_mask", torch.ones_like(prefix))):
                batch[name] = torch.cat([batch[name], tail], dim=1)
        return batch

    @staticmethod
    def _conversation(request: Request) -> list[dict[str, Any]]:
        # It refuses a system turn beside audio, so those words join the next user turn.
        turns = [Turn("user", t.parts) if t.role == "system" else t for t in request.turns]
        return [
            _as_text(turn, "")
            if turn.role == "assistant"
            else {"role": "user", "content": [_voxtral_part(part) for part in turn.parts]}
            for turn in turns
        ]


def _apply_template(owner: Any, messages: list[dict[str, Any]]) -> str:
    return str(owner.apply_chat_template(messages, add_generation_prompt=True, tokenize=False))


def _as_text(turn: Turn, placeholder: str) -> dict[str, Any]:
    content = "".join(placeholder if isinstance(p, Audio) else p for p in _separated(turn))
    return {"role": turn.role, "content": content}


def _as_parts(turn: Turn) -> dict[str, Any]:
    content = [
        {"type": "audio", "audio": ""}
        if isinstance(part, Audio)
        else {"type": "text", "text": part}
        for part in _separated(turn)
    ]
    return {"role": turn.role, "content": content}


def _separated(turn: Turn) -> list[str | Audio]:
    """The parts, with neighbouring texts made one: templates would run them together."""
    parts: list[str | Audio] = []
    for part in turn.parts:
        if parts and isinstance(part, str) and isinstance(parts[-1], str):
            parts[-1] += f"\n{part}"
        else:
            parts.append(part)
    return parts


def _voxtral_part(part: str | Audio) -> dict[str, str]:
    if isinstance(part, Audio):
        return {"type": "audio", "base64": part.wav_base64}
    return {"type": "text", "text": part}
