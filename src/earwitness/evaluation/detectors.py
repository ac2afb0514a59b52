"""A detector wherever it should run: here, in a pool of processes, or on a cluster."""

from dataclasses import replace

from earwitness.detectors import Detector, DetectorSpec
from earwitness.detectors.sharing import needs_the_device_alone, take_share_of_threads
from earwitness.evidence import Reference
from earwitness.runs import Cluster, Jobs
from earwitness.runs.devices import gpu_count, own_device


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
    return spec.checkpoint is not None or (spec.name or "").startswith("hf/")
