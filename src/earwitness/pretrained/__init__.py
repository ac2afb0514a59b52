"""Models and data sets from the Hugging Face hub or a folder. Importing this loads no torch."""

from earwitness.pretrained.bertscore import BertScorer
from earwitness.pretrained.devices import choose_device, choose_dtype
from earwitness.pretrained.hub import dataset_snapshot
from earwitness.pretrained.loading import load_part, load_weights

__all__ = [
    "BertScorer",
    "choose_device",
    "choose_dtype",
    "dataset_snapshot",
    "load_part",
    "load_weights",
]
