import numpy as np
import pytest

from earwitness.audio import load_audio
from earwitness.training.augment import Augmentation
from tests.conftest import ROOT

SPEECH = load_audio(ROOT / "examples/clips/human/cards-001.flac").samples[4000:12_000]


def draws(augmentation, length=6000, count=24):
    return [augmentation(SPEECH, np.random.default_rng(n), length=length) for n in range(count)]


def test_by_default_a_clip_is_only_cut_or_repeated():
    assert np.array_equal(draws(Augmentation())[0], SPEECH[:6000])
    assert np.array_equal(draws(Augmentation(), 16_000)[0], np.tile(SPEECH, 2))


@pytest.mark.parametrize(
    ("change", "least", "most"),
    [({"random_crop": True}, 23, 24), ({"manipulations": True}, 24, 24), ({"codecs": True}, 6, 18)],
)
def test_each_change_keeps_the_length_and_repeats_with_its_seed(change, least, most):
    examples = draws(Augmentation(**change))
    assert {(one.shape, one.dtype.name) for one in examples} == {((6000,), "float32")}
    assert least <= sum(not np.array_equal(one, SPEECH[:6000]) for one in examples) <= most
    assert np.array_equal(examples[:4], draws(Augmentation(**change), count=4))


def test_a_noise_recording_is_sometimes_mixed_in():
    whistle = np.sin(2 * np.pi * 7000 * np.arange(6000) / 16_000).astype(np.float32)
    examples = draws(Augmentation(manipulations=True, noises=(whistle,)), count=40)
    heard = [np.corrcoef(one - SPEECH[:6000], whistle)[0, 1] > 0.99 for one in examples]
    assert 0 < sum(heard) < 15
