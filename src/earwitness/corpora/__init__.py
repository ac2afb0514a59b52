"""Clips and their labels, from folders, manifests and the layouts of known corpora."""

from earwitness.corpora.corpus import Clip, Corpus
from earwitness.corpora.labels import Label, parse_label
from earwitness.corpora.partitions import partition_role
from earwitness.corpora.reading import read_corpus

__all__ = ["Clip", "Corpus", "Label", "parse_label", "partition_role", "read_corpus"]
