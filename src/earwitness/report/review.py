"""The review sheet: one page that needs no server and no network."""

import base64
from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from earwitness.benchmarks.sear.review import ReviewItem
from earwitness.benchmarks.sear.rows import QaPair
from earwitness.evidence.claims import named_features
from earwitness.features import FEATURES


def review_page(items: Sequence[ReviewItem]) -> str:
    environment = Environment(
        loader=PackageLoader("earwitness.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("review.html").render(items=items, measured=_measured)


def _measured(item: ReviewItem, pair: QaPair) -> str:
    """The present value of each feature that a question, its options or its answer names."""
    named = named_features("\n".join([pair.question, *pair.choices.values(), pair.reference_text]))
    return "; ".join(
        f"{feature.label} {'undefined' if value is None else feature.quantity(value)}"
        for feature, value in ((FEATURES[name], item.values[name]) for name in item.values)
        if feature.name in named
    )
