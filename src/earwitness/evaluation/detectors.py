"""A detector wherever it should run: here, in a pool of processes, or on a cluster."""

import logging
from dataclasses import replace
from pathlib import Path

from earwitness.detectors import Detector, DetectorSpec
from earwitness.detectors.sharing import needs_the_device_alone, take_share_of_threads
from earwitness.detectors.tool_only import ToolOnly
from earwitness.evidence import Reference
from earwitness.runs import Cluster, Jobs, read_header
from earwitness.runs.devices import gpu_count, own_device

logger = logging.getLogger(__name__)


def as_begun(spec: DetectorSpec, folder: Path) -> DetectorSpec:
    """A run that began when tool-only was the default goes on with it, if no detector is named."""
    if spec.name is not None or spec.checkpoint is not None or not (folder / "run.json").is_file():
        return spec
    if read_header(folder).settings.get("detector") != ToolOnly.name:
        return spec
    logger.info("note: %s was begun with tool-only, and goes on with it", folder)
    return replace(spec, name=ToolOnly.name)


def load_here(spec: DetectorSpec, jobs: Jobs, reference: Reference | None = None) -> Detector:
    """The command's own copy. A cluster's GPUs are elsewhere, so there it is on the CPU."""
    if isinstance(jobs, Cluster) and _is_network(spec):
        spec = replace(spec, device="cpu", precision=None)
    return spec.load(reference=reference)


def load_in_worker(spec: DetectorSpec, jobs: Jobs, reference: Reference | None = None) -> Detector:
    """A worker's copy, on a GPU of its own and with its share of torch's threads."""
    if _is_network(spec):
        spec = replace(spec, device=own_device(spec.device))
    detector = spec.load(reference=reference)
    if not isinstance(jobs, Cluster):
        take_share_of_threads(jobs)
    return detector


def jobs_for(jobs: Jobs, spec: DetectorSpec, *detectors: object) -> Jobs:
    """What ``None`` means for these detectors: all cores, or a copy for each device."""
    if jobs is None and any(map(needs_the_device_alone, detectors)):
        return max(1, gpu_count(spec.device))
    return jobs


def _is_network(spec: DetectorSpec) -> bool:
    return spec.checkpoint is not None or (spec.name or "").startswith(("hf/", "holi/"))
