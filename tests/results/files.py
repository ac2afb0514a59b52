"""Small score files and keys."""

# Higher for bona fide speech. One trial of each class is on the wrong side: an EER of 25%.
TRIALS = [
    ("LA_E_1", "-", "bonafide", 3.5),
    ("LA_E_2", "-", "bonafide", 2.25),
    ("LA_E_3", "-", "bonafide", 1.5),
    ("LA_E_4", "-", "bonafide", -1.25),
    ("LA_E_5", "A07", "spoof", 0.5),
    ("LA_E_6", "A07", "spoof", -2.5),
    ("LA_E_7", "A08", "spoof", -3.75),
    ("LA_E_8", "A08", "spoof", -4.5),
]
PAIRS = [(name, score) for name, _, _, score in TRIALS]


def write(path, rows, *, header=None, separator=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        separator.join(map(str, row)) for row in [*([header.split()] if header else []), *rows]
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def key_2019(folder):
    rows = [("LA_0001", name, "-", attack, label) for name, attack, label, _ in TRIALS]
    return write(folder / "key.txt", rows)


def key_2021(folder):
    """Four trials in phase eval, and two in each of the others."""
    phases = ["eval", "progress", "hidden", "eval", "eval", "eval", "progress", "hidden"]
    codecs = ["alaw", "none", "none", "gsm", "gsm", "alaw", "none", "none"]
    rows = [
        ("LA_0001", name, codec, "ita_tx", attack.replace("-", "bonafide"), label, "notrim", phase)
        for (name, attack, label, _), codec, phase in zip(TRIALS, codecs, phases, strict=True)
    ]
    return write(folder / "keys/LA/CM/trial_metadata.txt", rows)


def faults(card):
    return {fault.kind: fault.ids for fault in card.faults}


def said(card, words):
    return any(words in note for note in card.notes)
