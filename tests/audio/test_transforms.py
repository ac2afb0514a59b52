import numpy as np
import pytest
from scipy.signal import correlate

from earwitness.audio import transforms, wav_bytes
from earwitness.base.errors import AudioError, InputError
from tests.sounds import RATE, noise, tone, vowels

SPEECH = vowels(1.0)
SPEECH.flags.writeable = False


def decibels(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=float)))


def pitch_hz(samples):
    return np.abs(np.fft.rfft(samples, 4 * RATE)).argmax() / 4


def test_volume_clips_at_full_scale():
    assert transforms.change_volume(np.float32([0.25, -0.75]), gain=2).tolist() == [0.5, -1]


@pytest.mark.parametrize(
    ("shape", "halfway"),
    [
        ("linear", 0.5),
        ("exponential", 0.35355),
        ("logarithmic", 0.77815),
        ("quarter-sine", 0.70711),
        ("half-sine", 0.5),
    ],
)
def test_fades_follow_their_curves(shape, halfway):
    faded = transforms.fade(np.ones(7, np.float32), fraction=0.5, shape=shape)
    assert faded == pytest.approx([0, halfway, 1, 1, 1, halfway, 0], abs=1e-5)


def test_noise_is_repeated_and_scaled_to_the_ratio():
    noisy = transforms.add_noise(np.full(3, 0.1, "f4"), noise=np.float32([0.2, -0.2]), snr_db=20)
    assert noisy == pytest.approx([0.11, 0.09, 0.11])
    with pytest.raises(AudioError, match="silent"):
        transforms.add_noise(SPEECH, noise=np.zeros(9, np.float32), snr_db=20)


def test_white_noise_follows_its_seed():
    first, again, other = (
        transforms.add_white_noise(SPEECH, snr_db=15, rng=np.random.default_rng(seed))
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert decibels(SPEECH) - decibels(first - SPEECH) == pytest.approx(15, abs=1e-3)


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_stretching_keeps_the_pitch(factor):
    stretched = transforms.stretch(tone(440), factor=factor)
    assert len(stretched) == round(RATE * factor)
    assert pitch_hz(stretched) == pytest.approx(440, abs=1)


def test_stretching_agrees_with_librosa():
    librosa = pytest.importorskip("librosa")
    clip = noise(0.25)
    frames = {"hop_length": 4, "window": "boxcar"}
    spectra = librosa.stft(clip.astype(float), n_fft=128, pad_mode="reflect", **frames)
    slowed = librosa.phase_vocoder(spectra, rate=1 / 1.1, hop_length=4)
    expected = librosa.istft(slowed, length=4_400, **frames)
    # librosa's last frames fade to nothing, and ours do not.
    assert transforms.stretch(clip, factor=1.1)[:-128] == pytest.approx(expected[:-128], abs=1e-4)


def test_a_higher_rate_is_longer_and_lower():
    slowed = transforms.change_speed(tone(1_700), rate_hz=17_000)
    assert (len(slowed), pitch_hz(slowed)) == (17_000, 1_600)


def test_trimming_keeps_pauses_inside():
    hush = noise(0.5, level=1e-4)
    inner = np.concatenate([tone(200), hush, tone(200)])
    assert np.array_equal(transforms.trim_silence(np.concatenate([hush, inner, hush])), inner)
    assert len(transforms.trim_silence(np.zeros(999, np.float32))) == 999


def test_reverberation_keeps_power_and_timing():
    response = np.float32([0, 0, 0, 0.5, 0, 0.25])
    wet = transforms.reverberate(SPEECH, response=response)
    echoed = transforms.add_echo(SPEECH, delay=2, gain=0.5)
    assert wet == pytest.approx(echoed * SPEECH.std() / echoed.std(), abs=1e-5)


def test_a_synthetic_room_has_its_reverberation_time():
    response = transforms.synthetic_room(rt60_s=0.6, direct_db=3, rng=np.random.default_rng(0))
    remaining_db = 10 * np.log10(np.cumsum(response[::-1] ** 2)[::-1])
    assert remaining_db[1_600] - remaining_db[4_800] == pytest.approx(20, abs=1)
    assert remaining_db[1] == pytest.approx(-3, abs=0.01)


@pytest.mark.parametrize(
    ("codec", "kbps"),
    [(name, kbps) for name, rates in transforms.CODECS.items() for kbps in rates],
)
def test_codecs_change_the_samples_but_not_their_timing(codec, kbps):
    heard = transforms.transcode(SPEECH, codec=codec, kbps=kbps)
    assert (heard.shape, heard.dtype) == (SPEECH.shape, np.float32)
    # Speech codecs filter, which moves the peak by up to one sample at 8 kHz.
    assert abs(correlate(heard, SPEECH).argmax() - (len(SPEECH) - 1)) <= 2
    assert 3 < decibels(SPEECH) - decibels(heard - SPEECH) < 90


@pytest.mark.parametrize("codec", ["mp3", "aac", "opus", "g726"])
def test_a_higher_bit_rate_is_more_faithful(codec):
    rates = transforms.CODECS[codec]
    low, high = (transforms.transcode(SPEECH, codec=codec, kbps=rates[at]) for at in (0, -1))
    assert decibels(high - SPEECH) < decibels(low - SPEECH) - 3


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("transcode", {"codec": "gsm"}),
        ("transcode", {"codec": "g722", "kbps": 8}),
        ("fade", {"fraction": 0.5, "shape": "square"}),
        ("fade", {"fraction": 2}),
        ("stretch", {"factor": 0}),
        ("change_speed", {"rate_hz": -1}),
        ("add_echo", {"delay": 0, "gain": 1}),
    ],
)
def test_impossible_settings_are_refused(name, arguments):
    with pytest.raises(InputError, match="expected"):
        getattr(transforms, name)(SPEECH, **arguments)


def test_a_folder_of_sounds_is_read_without_its_padding(tmp_path):
    with pytest.raises(InputError, match="not a folder with audio"):
        transforms.read_sounds(tmp_path)
    (tmp_path / "rain").mkdir()
    (tmp_path / "credits.md").write_text("ours")
    (tmp_path / "rain/1.wav").write_bytes(wav_bytes(np.float32([0, 0.5, 0]), sample_rate=RATE))
    assert transforms.read_sounds(tmp_path) == {"rain/1.wav": [0.5]}
    (tmp_path / "bad.wav").write_text("not audio")
    with pytest.raises(InputError, match=r"bad\.wav"):
        transforms.read_sounds(tmp_path)
