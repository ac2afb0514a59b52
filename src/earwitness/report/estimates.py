"""A figure and its interval in one cell."""

from earwitness.report.table import MISSING, percent
from earwitness.results.estimates import Estimate

NO_WIDTH = "Brackets hold 95% intervals. One of no width means that no resample differed."


def rate_with_interval(estimate: Estimate | None, decimals: int = 1) -> str:
    """Such as ``12.5% [4.0, 21.3]``, or a dash where there is no estimate."""
    if estimate is None:
        return MISSING
    interval = estimate.interval
    low, high = (f"{100 * end:.{decimals}f}" for end in (interval.low, interval.high))
    return f"{percent(estimate.value, decimals)} [{low}, {high}]"
