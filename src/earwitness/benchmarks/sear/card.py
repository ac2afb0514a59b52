"""The dataset card. Its header lets ``datasets.load_dataset`` read each task."""

import json
from typing import Any

from earwitness.benchmarks.sear.manifest import Manifest
from earwitness.benchmarks.sear.rows import TASKS, Task, file_name

_METADATA: dict[Task, dict[str, str]] = {
    "T1": {"template": "int64"},
    "T2": {"template": "int64", "target_feature": "string", "no_anomaly_target": "bool"},
    "T3": {"template": "int64", "target_feature": "string", "decimals": "int64"},
    "T4": {"findings": "int64"},
}
_LETTERS: dict[Task, str] = {"T1": "AB", "T2": "ABCD", "T3": "ABCD", "T4": ""}

_BODY = """# SEAR

Questions about the acoustic evidence in real and spoofed speech, in the layout of the SEAR
benchmark (arXiv 2609.39847). {origin}

| config | asks for |
| --- | --- |
| t1 | bona fide or spoofed |
| t2 | the recording's strongest finding, or that none of the options holds |
| t3 | the hidden value of a named feature |
| t4 | a short account of the evidence |

| partition | corpus | bona fide | spoof | T1 | T2 | T3 | T4 |
| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |
{counts}

The audio is not included, and stays under its corpus's licence. `audio_path` and `file_id` identify
each recording. Show a model only the audio, `question` and `options`: every other field can give
the answer away.
"""


def dataset_card(manifest: Manifest) -> str:
    configs = [
        {
            "config_name": task.lower(),
            "data_files": [
                {"split": name, "path": file_name(task, name)} for name in manifest.partitions
            ],
        }
        for task in TASKS
    ]
    header: dict[str, list[Any]] = {"configs": configs}
    origin = "This is a sample of a benchmark from another builder."
    if manifest.recipe is not None:
        header["dataset_info"] = [
            {"config_name": task.lower(), "features": _features(task)} for task in TASKS
        ]
        origin = f"Built by earwitness: recipe `{manifest.recipe}`, seed {manifest.seed}."
    counts = [
        [name, part.corpus, part.bonafide, part.spoof]
        + [manifest.files[file_name(task, name)].questions for task in TASKS]
        for name, part in manifest.partitions.items()
    ]
    table = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in counts)
    # JSON is YAML too.
    lines = [
        line
        for key, entries in header.items()
        for line in (f"{key}:", *(f"- {json.dumps(entry)}" for entry in entries))
    ]
    notes = "".join(f"\n- {note}" for note in manifest.notes)
    body = _BODY.format(origin=origin, counts=table) + (notes and f"\n## Notes\n{notes}\n")
    return "\n".join(["---", *lines, "---", "", body])


def _features(task: Task) -> list[dict[str, Any]]:
    def strings(*names: str) -> list[dict[str, Any]]:
        return [{"name": name, "dtype": "string"} for name in names]

    options = {"struct": strings(*_LETTERS[task])} if _LETTERS[task] else {"dtype": "null"}
    metadata = [{"name": name, "dtype": dtype} for name, dtype in _METADATA[task].items()]
    pair = [
        *strings("qid", "task", "new_task", "question_type", "question"),
        {"name": "options", **options},
        *strings("answer", "answer_text"),
        {"name": "metadata", "struct": metadata},
    ]
    return [
        *strings("partition", "file_id", "audio_path", "label_offline", "attack_metadata_offline"),
        {"name": "qa_pairs", "list": pair},
        {"name": "task_status", "struct": strings(task)},
    ]
