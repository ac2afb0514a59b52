"""The nine tasks, by their published names, and the eight transformations."""

from collections.abc import Sequence

from earwitness.base.errors import InputError

TASKS = {
    "aa": "audio_arithmetics",
    "atd": "audio_transformation_detection",
    "crli": "cross_recording_language_identification",
    "crsi": "cross_recording_speaker_identification",
    "sti": "selective_text_inference",
    "sr": "sound_reasoning",
    "sfc": "speech_features_comparison",
    "tsr": "text_and_sound_reasoning",
    "ttlr": "text_and_temporal_localization_reasoning",
}
CODES = {name: code for code, name in TASKS.items()}

# Their answers rest on opinion, or on reading a nationality, a gender or an age from a voice.
DISPUTABLE = frozenset(
    {"crli_3", "crli_4", "crli_5", "sfc_1", "sfc_2", "sfc_3", "tsr_7", "ttlr_0", "ttlr_2"}
    | {"sr_1", "sr_4", "sr_5", "sr_13", "sr_14", "sti_0", "sti_1", "sti_2", "sti_3"}
)

UNCHANGED = "normal"
TRANSFORMATIONS = (
    "truncated",
    "sped_up",
    "slowed_down",
    "louder",
    "quieter",
    "reversed",
    "higher",
    "lower",
)
TEMPO, SEMITONES, LEVEL_DB = 1.5, 4, 8


def task_names(wanted: Sequence[str]) -> tuple[str, ...]:
    """The published names for codes or names, each of which may be a list. None means all.

    >>> task_names(["SR, aa"])
    ('audio_arithmetics', 'sound_reasoning')
    """
    words = [word for text in wanted for word in text.lower().replace(",", " ").split()]
    if unknown := [word for word in words if word not in TASKS and word not in CODES]:
        raise InputError(f'there is no task "{unknown[0]}"; expected {", ".join(TASKS)}')
    return tuple(name for code, name in TASKS.items() if not words or {code, name} & set(words))
