"""The two deaf solvers that need scikit-learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression

from earwitness.benchmarks.sear.audit.items import N_OPTIONS, Items
from earwitness.benchmarks.sear.audit.solvers import (
    Rows,
    Scores,
    centred_rank,
    cross_validated,
    lengths,
    reference_z,
)


def learned_solvers(items: Items, *, seed: int) -> Iterator[tuple[str, Scores]]:
    z = reference_z(items)
    gaps = np.abs(z[:, :, None] - z[:, None, :]) + np.diag(np.full(N_OPTIONS, np.inf))
    described = (
        items.feature,
        items.direction,
        z,
        centred_rank(z),
        np.nan_to_num(gaps, nan=1e9, posinf=1e9).min(axis=2),
        (items.feature[:, :, None] == items.feature[:, None, :]).sum(axis=2),
        lengths(items),
        np.arange(N_OPTIONS),
        items.partition[:, None],
    )
    table = np.column_stack([column.ravel() for column in np.broadcast_arrays(*described)])
    trees = HistGradientBoostingClassifier(
        max_iter=60, max_leaf_nodes=15, categorical_features=[0], random_state=seed
    )
    yield "trained: boosted trees", _fit(items, trees, np.nan_to_num(table))

    vectorizer = HashingVectorizer(analyzer="char", ngram_range=(1, 4), n_features=2**16)
    texts = map(
        "<{}> {} {}".format, items.text.ravel(), items.feature.ravel(), items.direction.ravel()
    )
    linear = LogisticRegression(solver="liblinear", random_state=seed)
    yield "trained: character n-grams", _fit(items, linear, vectorizer.transform(texts))


def _fit(items: Items, model: Any, table: Any) -> Scores:
    def solve(items: Items, training: Rows) -> Scores:
        rows = np.repeat(training, N_OPTIONS)
        model.fit(table[rows], items.is_right.ravel()[rows])
        scores: Scores = model.decision_function(table[~rows]).reshape(-1, N_OPTIONS)
        return scores

    return cross_validated(items, solve)
