"""The dataset card. Its header lets ``datasets.load_dataset`` read each task, or all."""

import json
from pathlib import PurePosixPath

from earwitness.benchmarks.art.manifest import Manifest

_BODY = """# ART-style audio reasoning tasks

{items:,} yes-or-no items, built by earwitness with seed {seed} in the layout of ART
(arXiv 2601.19673). They are not the published items, and scores on the two do not compare.

Each recording holds a spoken question and what it asks about. Show a model only `audio`: every
other column can give the answer away. `art.json` lists the facts, the voices and any template that
was skipped. `timeline` names the clips in each item, which stay under their own licences.
"""


def dataset_card(manifest: Manifest) -> str:
    tasks = dict.fromkeys(PurePosixPath(name).parent.name for name in manifest.files)
    configs = (
        {"config_name": name, "data_files": [{"split": "test", "path": f"data/{home}/*.parquet"}]}
        for name, home in {"all": "*", **{task: task for task in tasks}}.items()
    )
    body = _BODY.format(items=sum(manifest.files.values()), seed=manifest.seed)
    # JSON is YAML too.
    return "\n".join(["---", "configs:", *(f"- {json.dumps(c)}" for c in configs), "---", "", body])
