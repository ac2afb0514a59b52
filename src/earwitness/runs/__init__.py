"""Work over many items: in parallel, and resumable."""

from earwitness.runs.engine import Progress, map_items, no_progress, process_pool
from earwitness.runs.folder import RunHeader, RunLog, open_run, read_header, read_log

__all__ = [
    "Progress",
    "RunHeader",
    "RunLog",
    "map_items",
    "no_progress",
    "open_run",
    "process_pool",
    "read_header",
    "read_log",
]
