"""What a finished fine-tuning records."""

import msgspec

FORMAT_VERSION = 1


class EpochLoss(msgspec.Struct, frozen=True, kw_only=True):
    """Nats per reply token, as the mean over conversations."""

    number: int
    loss: float
    dev_loss: float | None = None


class Finetuned(msgspec.Struct, frozen=True, kw_only=True):
    """``cut_short`` counts the conversations whose audio is longer than the model hears."""

    format_version: int = FORMAT_VERSION
    model: str
    conversations: int
    cut_short: int
    steps: int
    trained_weights: int
    epochs: list[EpochLoss]
