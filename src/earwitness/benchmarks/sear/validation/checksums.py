"""The files against the manifest."""

from earwitness.base.files import file_sha256
from earwitness.benchmarks.sear.benchmark import Benchmark
from earwitness.benchmarks.sear.manifest import NAME
from earwitness.benchmarks.sear.validation.case import Complaints


def check_files(benchmark: Benchmark, counts: dict[str, tuple[int, int]]) -> Complaints:
    """``counts`` has the rows and questions that were read from each file."""
    folder, manifest = benchmark.folder, benchmark.manifest
    present = sorted(p.relative_to(folder).as_posix() for p in folder.glob("t[1-4]/[!.]*.jsonl"))
    if manifest is not None:
        for name in present:
            if name not in manifest.files:
                yield "checksums", f"{name} is not in the manifest"
        for name, entry in manifest.files.items():
            if not (folder / name).is_file():
                yield "checksums", f"{name} is missing"
            elif file_sha256(folder / name) != entry.sha256:
                yield "checksums", f"{name} has changed since it was built"
            if name in counts and counts[name] != (entry.rows, entry.questions):
                rows, questions = counts[name]
                listed = f"the manifest says {entry.rows} and {entry.questions}"
                yield "checksums", f"{name} has {rows} rows and {questions} questions; {listed}"
    elif (folder / NAME).is_file():
        # However another builder lays out its manifest, each file's digest must stand in it.
        content = (folder / NAME).read_bytes().lower()
        for name in present:
            if file_sha256(folder / name).encode() not in content:
                yield "checksums", f"the SHA-256 of {name} is not in the manifest"
    else:
        yield "checksums", f"{NAME} is missing"
