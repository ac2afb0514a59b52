"""The exceptions that earwitness raises on purpose. Each message is one line for a person."""


class EarwitnessError(Exception):
    """Root of every error that earwitness raises on purpose."""


class InputError(EarwitnessError, ValueError):
    """An argument or a file is not what was asked for."""


class AudioError(InputError):
    """One recording cannot be used. A batch records this and goes on."""


class TooLongError(AudioError):
    """A recording is longer than the limit."""


class BackendError(EarwitnessError):
    """A model cannot be used, and asking again will not help until the user acts."""


class MissingExtraError(EarwitnessError, ImportError):
    """An optional dependency is not installed."""
