"""``analyze``."""

from typing import Annotated

import typer

from earwitness.base.errors import AudioError
from earwitness.cli.console import SOME_FAILED, show, show_json, tell
from earwitness.cli.detect import Checkpoint, DetectorName, Device, Precision, Protocol, Threshold
from earwitness.cli.options import AsJson, ReferenceFile


def analyze(
    audio: Annotated[
        list[str],
        typer.Argument(metavar="AUDIO...", help="Audio or video files.", show_default=False),
    ],
    as_json: AsJson = False,
    detector: DetectorName = None,
    checkpoint: Checkpoint = None,
    device: Device = None,
    precision: Precision = "float32",
    protocol: Protocol = "windows",
    threshold: Threshold = None,
    reference: ReferenceFile = None,
) -> None:
    """Say what is unusual in each recording, and whether that shows it to be synthetic."""
    from earwitness import analysis
    from earwitness.detectors import DetectorSpec
    from earwitness.evidence import load_reference
    from earwitness.report.analysis import analysis_text

    statistics = load_reference(reference)
    spec = DetectorSpec(detector, checkpoint, device, precision, protocol, threshold)
    judge = spec.load(reference=statistics)
    shown = 0
    for path in audio:
        try:
            result = analysis.analyze(path, detector=judge, reference=statistics)
        except AudioError as error:
            tell(f"error: {path}: {error}")
            if as_json:
                show_json({"path": path, "error": str(error)})
            continue
        if as_json:
            show_json(result)
        else:
            show("\n" * bool(shown) + analysis_text(result))
        shown += 1
    if shown < len(audio):
        raise typer.Exit(SOME_FAILED)
