"""What passes between the synthesizer and its process: MessagePack, each after its length."""

from typing import IO, TypeVar

import msgspec

from earwitness.synthesis.voice import Voice

Message = TypeVar("Message")


class Order(msgspec.Struct, frozen=True):
    voice: Voice
    files: dict[str, str]
    text: str


class Speech(msgspec.Struct, frozen=True):
    """Little-endian float32 samples at the engine's own rate, or why there are none."""

    samples: bytes = b""
    sample_rate: int = 0
    error: str | None = None


def send(stream: IO[bytes], message: Order | Speech) -> None:
    content = msgspec.msgpack.encode(message)
    stream.write(len(content).to_bytes(8) + content)
    stream.flush()


def receive(stream: IO[bytes], kind: type[Message]) -> Message | None:
    """The next message, or ``None`` if the other side has gone."""
    size = int.from_bytes(stream.read(8))
    content = stream.read(size)
    return msgspec.msgpack.decode(content, type=kind) if size and len(content) == size else None
