"""The model card, in the form that the Hugging Face hub reads."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from earwitness.base.version import __version__
from earwitness.detectors.catalogue import find_architecture
from earwitness.training.outcome import Outcome

_CARD = """\
---
library_name: earwitness
pipeline_tag: audio-classification
tags: [anti-spoofing, audio-deepfake-detection]
{base_model}---

# {architecture.name}

A detector of synthetic speech, trained with earwitness {version}.
Architecture: {architecture.summary}.

```sh
earwitness analyze recording.wav --detector {architecture.name} --checkpoint THIS_FOLDER
```

`spoof_score` is a natural-log likelihood ratio, higher for spoofed speech. A score under {low:z.2f}
is called bona fide, one from {high:.2f} up is called a spoof, and any between is inconclusive.

## Data

{data}

Clips left out: {n_left_out:,}. `training.json` gives the cause for each.

## Result on dev

Epoch {outcome.kept_epoch} of {n_epochs} was kept. Its equal error rate is {dev.eer:.2%}
(95% interval {dev.eer_interval[0]:.2%} to {dev.eer_interval[1]:.2%}), and its Cllr is \
{dev.cllr:.3f} bits.

## Limits

The dev clips chose the epoch, the calibration and the thresholds, so these figures flatter the
detector. Training measured it on nothing else. Expect far more errors on synthesis systems, codecs,
microphones or languages that its data lacks. It may have learnt silence, level or bandwidth in
place of synthesis, which `earwitness stress` can show. The licences of the data and of any front
end may apply to these weights.

## Settings

```json
{settings}
```
"""


def model_card(settings: Mapping[str, Any], outcome: Outcome) -> str:
    front_end = settings["front_end"]
    rows = [(one.corpus, one.role, f"{one.bonafide:,}", f"{one.spoof:,}") for one in outcome.counts]
    table = [("corpus", "used for", "bona fide", "spoof"), ("---", "---", "--:", "--:"), *rows]
    return _CARD.format(
        base_model=f"base_model: {front_end}\n"
        if front_end and not Path(front_end).is_dir()
        else "",
        architecture=find_architecture(settings["detector"]),
        version=__version__,
        low=outcome.dev.thresholds[0],
        high=outcome.dev.thresholds[1],
        data="\n".join(f"| {' | '.join(row)} |" for row in table),
        n_left_out=len(outcome.left_out),
        outcome=outcome,
        n_epochs=len(outcome.epochs),
        dev=outcome.dev,
        settings=msgspec.json.format(msgspec.json.encode(settings), indent=2).decode(),
    )
