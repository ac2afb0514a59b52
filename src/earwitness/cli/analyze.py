"""``analyze``."""

from contextlib import ExitStack, closing
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from earwitness.base.errors import AudioError, InputError
from earwitness.cli import models
from earwitness.cli.console import SOME_FAILED, show, show_json, tell
from earwitness.cli.detect import Checkpoint, DetectorName, Device, Precision, Protocol, Threshold
from earwitness.cli.options import AsJson, ReferenceFile

if TYPE_CHECKING:
    from earwitness.analysis import Analysis
    from earwitness.analysis.explaining import Explanation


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
    model: models.ModelName = None,
    agent: Annotated[
        Literal["fixed", "adaptive"] | None,
        typer.Option(
            help="How --model gets its evidence. Default: fixed.", rich_help_panel="Model"
        ),
    ] = None,
    base_url: models.BaseUrl = None,
    api_key_env: models.ApiKeyEnv = None,
    thinking: models.Thinking = None,
    dtype: models.Dtype = None,
    adapter: models.Adapter = None,
    max_tokens: models.MaxTokens = None,
) -> None:
    """Say what is unusual in each recording, and whether that shows it to be synthetic."""
    from earwitness import analysis
    from earwitness.audio import load_audio
    from earwitness.detectors import DetectorSpec
    from earwitness.evidence import load_reference

    if model is None and any((agent, base_url, api_key_env, thinking, dtype, adapter, max_tokens)):
        raise InputError("the options of a model need --model")
    statistics = load_reference(reference)
    is_local = model is not None and model.startswith(("hf/", "cascade/"))
    only_model_has_device = is_local and not (detector or checkpoint)
    spec = DetectorSpec(
        detector,
        checkpoint,
        None if only_model_has_device else device,
        precision,
        protocol,
        threshold,
    )
    judge = spec.load(reference=statistics)
    shown = failed = 0
    with ExitStack() as stack:
        if model is not None:
            from earwitness.alm import load_model
            from earwitness.analysis.explaining import explain

            explainer = load_model(
                model,
                base_url=base_url,
                api_key_env=api_key_env,
                thinking=models.thinking_setting(thinking),
                device=device if is_local else None,
                dtype=dtype,
                adapter=adapter,
            )
            stack.enter_context(closing(explainer))
        for path in audio:
            try:
                recording = load_audio(path)
                result = analysis.analyze(recording, detector=judge, reference=statistics)
            except AudioError as error:
                failed += 1
                tell(f"error: {path}: {error}")
                if as_json:
                    show_json({"path": path, "error": str(error)})
                continue
            explanation = None
            if model is not None and result.spoof_score is not None:
                explanation = explain(
                    recording,
                    explainer,
                    reference=statistics,
                    adaptive=agent == "adaptive",
                    max_tokens=max_tokens or 256,
                )
                failed += explanation.status == "failed"
            if shown and not as_json:
                show("")
            _show(replace(result, path=path), explanation, as_json=as_json)
            shown += 1
    if failed:
        raise typer.Exit(SOME_FAILED)


def _show(result: "Analysis", explanation: "Explanation | None", *, as_json: bool) -> None:
    from earwitness.report.analysis import analysis_text

    if as_json:
        show_json(result.to_dict() | {"explanation": explanation} if explanation else result)
        return
    show(analysis_text(result))
    if explanation:
        from earwitness.report.claims import explanation_text

        show(f"\n{explanation_text(explanation)}")
