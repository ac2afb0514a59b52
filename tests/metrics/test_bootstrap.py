from dataclasses import astuple

import numpy as np
import pytest

from earwitness.base.errors import InputError
from earwitness.metrics import (
    Interval,
    bootstrap_interval,
    mean_difference,
    mean_interval,
    paired_difference,
    ratio_interval,
)


def width(interval):
    return interval.high - interval.low


def test_interval_of_a_proportion_has_the_binomial_width():
    right = np.arange(2500) < 2000
    expected = pytest.approx((0.8 - 1.96 * 0.008, 0.8 + 1.96 * 0.008), abs=0.002)
    assert astuple(mean_interval(right)) == expected
    assert astuple(bootstrap_interval(lambda drawn: right[drawn].mean(), 2500)) == expected


def test_copies_within_a_cluster_add_no_certainty():
    values = np.random.default_rng(0).normal(size=200)
    copies, clips = np.tile(values, 9), [f"clip{index}" for index in range(200)] * 9
    expected = pytest.approx(width(mean_interval(values)), rel=0.1)
    assert width(mean_interval(copies, clusters=clips)) == expected
    assert width(bootstrap_interval(lambda i: copies[i].mean(), 1800, clusters=clips)) == expected
    assert 3 * width(mean_interval(copies)) == expected


def test_fast_ratio_agrees_with_the_plain_bootstrap_on_skewed_clusters():
    rng = np.random.default_rng(0)
    claims = rng.poisson(rng.lognormal(size=900))
    supported, clips = rng.binomial(claims, rng.random(900)), rng.integers(150, size=900)
    options = {"clusters": clips, "resamples": 5000}
    plain = bootstrap_interval(lambda i: supported[i].sum() / claims[i].sum(), 900, **options)
    fast = ratio_interval(supported, claims, **options)
    assert astuple(fast) == pytest.approx(astuple(plain), abs=0.05 * width(plain))


def test_strata_keep_their_sizes():
    rare = np.arange(50) < 2
    assert bootstrap_interval(lambda drawn: rare[drawn].sum(), 50, strata=rare) == Interval(2, 2)


def test_undefined_resamples_are_left_out():
    assert ratio_interval([1, 0], [2, 0]) == Interval(0.5, 0.5)
    assert bootstrap_interval(lambda drawn: 1.0 if 0 in drawn else None, 3) == Interval(1, 1)


def test_pairing_finds_a_small_steady_gain():
    base = np.random.default_rng(0).random(400) < 0.5
    better = base | (np.arange(400) < 30)
    for found in (
        mean_difference(better, base),
        paired_difference(lambda i: better[i].mean(), lambda i: base[i].mean(), 400),
    ):
        assert found.value == pytest.approx(better.mean() - base.mean())
        assert 0 < found.interval.low < found.value < found.interval.high
        assert found.p_value == 2 / 1001
    assert mean_interval(base).high > mean_interval(better).low


def test_equal_systems_differ_about_5_times_in_100():
    rng = np.random.default_rng(0)
    pairs = (rng.random((2, 300)) < 0.7 for _ in range(400))
    assert 8 <= sum(mean_difference(*pair).p_value < 0.05 for pair in pairs) <= 32


def test_only_the_seed_changes_the_result():
    values = np.random.default_rng(0).normal(size=60)
    first = pytest.approx(astuple(mean_interval(values)))
    assert astuple(mean_interval(values[::-1])) == first
    assert astuple(mean_interval(values, seed=1)) != first


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bootstrap_interval(len, 0), "0 items"),
        (lambda: bootstrap_interval(lambda drawn: None, 3), "undefined on every"),
        (lambda: bootstrap_interval(len, 2, clusters="aa", strata="xy"), "two strata"),
        (lambda: mean_interval([1, 2], clusters="a"), "clusters has 1"),
        (lambda: mean_interval([1, 2], seed=-1), "seed"),
        (lambda: mean_difference([1, 2], [1]), "values_b has 1"),
        (lambda: ratio_interval([1], [0]), "all zero"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
