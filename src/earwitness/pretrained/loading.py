"""Loading with transformers: safetensors only, no remote code, and no half-loaded weights."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR, WARNING
from typing import TYPE_CHECKING, Any

from earwitness.base.errors import BackendError, EarwitnessError
from earwitness.base.extras import require
from earwitness.pretrained.hub import explain, progress_on_terminal_only

if TYPE_CHECKING:
    import torch


def load_part(class_name: str, source: str, **options: Any) -> Any:
    """A configuration, tokenizer or processor from a hub id or a folder.

    ``class_name`` names a class of transformers, such as ``"AutoTokenizer"``.
    """
    with loading(source):
        return _class(class_name).from_pretrained(source, trust_remote_code=False, **options)


def load_weights(
    class_name: str,
    source: str,
    *,
    device: torch.device,
    dtype: torch.dtype,
    unused: tuple[str, ...] = (),
    **options: Any,
) -> Any:
    """A model from a hub id or a folder, on ``device`` and ready for inference.

    transformers fills weights that a checkpoint lacks with random numbers. Here that is an error,
    except for weights whose names start with one of ``unused``.
    """
    with loading(source):
        model, report = _class(class_name).from_pretrained(
            source,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **options,
        )
        missing = sorted(key for key in report["missing_keys"] if not key.startswith(unused))
        if missing:
            raise BackendError(
                f"model {source} lacks {len(missing)} of the weights of {type(model).__name__}, "
                f"such as {missing[0]}; use a checkpoint made for that class"
            )
        return model.to(device).eval()


@contextmanager
def loading(source: str, *, what: str = "model") -> Iterator[None]:
    """Load quietly, and turn whatever the libraries raise into a one-line error."""
    require("neural", "torch", "transformers", purpose=f"The {what} {source}")
    try:
        with progress_on_terminal_only(), quiet_transformers():
            yield
    except EarwitnessError:
        raise
    except Exception as error:
        raise explain(error, source=source, what=what) from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hold back transformers' advice and bars, unless the user has raised its verbosity."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    if verbosity == WARNING:
        logging.set_verbosity(ERROR)
    hook = logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_tqdm_hook(hook)
        logging.set_verbosity(verbosity)


def _class(name: str) -> Any:
    import transformers

    return getattr(transformers, name)
