"""Score sets for the tests, and the official sweep written out trial by trial."""

import json
import zlib

import numpy as np


def oracle(shared):
    return json.loads((shared / "oracles" / "metrics.json").read_text())


def expand(rule):
    """A score set of the oracle file, which is higher for bona fide speech."""
    if isinstance(rule, list):
        return np.array(rule, dtype=float)
    noise = np.random.RandomState(zlib.crc32(rule["seed"].encode())).standard_normal(rule["n"])
    scores = rule["mean"] + rule["sd"] * noise
    return np.floor(scores / rule["step"]) * rule["step"] if "step" in rule else scores


def from_asvspoof(bonafide, spoof):
    """Spoof scores and labels from two score sets that are higher for bona fide speech."""
    is_spoof = np.repeat([False, True], [len(bonafide), len(spoof)])
    return -np.concatenate([bonafide, spoof], dtype=float), is_spoof


def gaussian(bonafide, spoof, *, separation=2.0, seed=0):
    is_spoof = np.repeat([False, True], [bonafide, spoof])
    return np.random.default_rng(seed).normal(separation * is_spoof), is_spoof


def official_sweep(spoof_scores, is_spoof):
    """Miss rates, false-alarm rates and thresholds, with bona fide trials first among equals."""
    order = np.lexsort([is_spoof, -spoof_scores])
    spoofs = np.r_[0, is_spoof[order].cumsum()]
    bonafide = np.arange(spoofs.size) - spoofs
    thresholds = np.r_[spoof_scores.max() + 0.001, spoof_scores[order]]
    return bonafide / bonafide[-1], (spoofs[-1] - spoofs) / spoofs[-1], thresholds
