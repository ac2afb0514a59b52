"""Texts as batches of tokens, with little padding."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

logger = logging.getLogger(__name__)

Text = TypeVar("Text", str, tuple[str, str])

_MAX_TOKENS = 512


def token_batches(
    tokenizer: Any, texts: Iterable[Text], *, size: int
) -> Iterator[tuple[list[Text], Any]]:
    """The distinct texts (or pairs of texts) in batches of like length, each with its tensors.

    A text is read up to the model's limit of tokens, and a warning counts the longer ones. Text
    that spells a special token, such as ``</s>``, is read as plain text.
    """
    by_length = sorted(set(texts), key=lambda text: (len("".join(text)), text))
    too_long = 0
    for start in range(0, len(by_length), size):
        batch = by_length[start : start + size]
        tokens = tokenizer(
            batch,
            padding=True,
            truncation=True,
            max_length=min(tokenizer.model_max_length, _MAX_TOKENS),
            split_special_tokens=True,
            return_tensors="pt",
        )
        too_long += sum(bool(encoding.overflowing) for encoding in tokens.encodings or ())
        yield batch, tokens
    if too_long:
        logger.warning("%s read only the start of %d long texts", tokenizer.name_or_path, too_long)
