"""ART: nine yes-or-no tasks of audio reasoning (arXiv 2601.19673)."""
