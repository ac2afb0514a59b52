"""Miniature trees of files. No reader opens audio, so the audio files are empty."""


def plant(root, files):
    """Write ``{relative path: text}``, or empty files for a list of paths. Return the root."""
    for name, text in (files if isinstance(files, dict) else dict.fromkeys(files, "")).items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return root


def column(corpus, name):
    return corpus.column(name).to_pylist()
