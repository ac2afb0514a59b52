"""One protocol over audio language models. Importing this loads no torch or SDK."""

from earwitness.alm.load import load_model
from earwitness.alm.protocol import Audio, Model, Reply, Request, Status, Turn, Usage

__all__ = ["Audio", "Model", "Reply", "Request", "Status", "Turn", "Usage", "load_model"]
