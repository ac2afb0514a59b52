"""One recording's analysis, as text for a person."""

from earwitness.analysis import Analysis
from earwitness.evidence.rationale import MOST_CUES, usual_range
from earwitness.features import FEATURES
from earwitness.report.table import Table, hanging

_VERDICTS = {
    "bonafide": "BONAFIDE: no sign of synthesis was found",
    "spoof": "SPOOF: the detector takes it for synthetic speech",
}


def analysis_text(analysis: Analysis) -> str:
    origin = analysis.origin
    channels = {1: "mono", 2: "stereo"}.get(origin.channels, f"{origin.channels} channels")
    audio = f"{analysis.duration_s:.2f} s, {origin.codec}, {origin.sample_rate} Hz, {channels}"
    if origin.resampler:
        audio += f" (resampled to 16 kHz with {origin.resampler})"
    facts = {"Verdict": _VERDICTS.get(analysis.verdict, f"INCONCLUSIVE: {analysis.reason}")}
    if analysis.spoof_score is not None:
        facts["Score"] = f"{analysis.spoof_score:.2f} from {analysis.detector} ({_scale(analysis)})"
    facts |= {"Audio": audio, "Reference": analysis.reference}

    blocks = ["\n".join([analysis.path or "", *(hanging(f"{k:11}", v) for k, v in facts.items())])]
    if analysis.evidence:
        blocks.append(_cues(analysis).text())
    blocks.append(hanging("", analysis.rationale))
    if analysis.warnings:
        blocks.append("\n".join(["Warnings", *(hanging("- ", text) for text in analysis.warnings)]))
    return "\n\n".join(blocks)


def _scale(analysis: Analysis) -> str:
    if analysis.thresholds is None:
        return "higher is more suspicious"
    return "bona fide under {:.2f}, spoof over {:.2f}".format(*analysis.thresholds)


def _cues(analysis: Analysis) -> Table:
    rows = [
        (
            FEATURES[cue.feature].label,
            cue.direction,
            FEATURES[cue.feature].quantity(cue.value),
            usual_range(cue),
            f"{cue.robust_z:+.1f}",
        )
        for cue in analysis.evidence[:MOST_CUES]
    ]
    return Table("", ("Strongest cues", "", "value", "usual range", "z"), rows, text_columns=2)
