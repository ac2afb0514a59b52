import pytest
import torch
import transformers

from earwitness.base.errors import AudioError, BackendError, InputError
from earwitness.detectors.networks import (
    NetworkConfig,
    build_network,
    load_checkpoint,
    save_checkpoint,
)
from earwitness.pretrained.encoders import load_encoder
from tests.detectors.tiny import tiny_model
from tests.pretrained.downloads import or_skip
from tests.sounds import noise


@pytest.mark.parametrize("family", ["wav2vec2", "wavlm", "hubert", "whisper"])
def test_each_family_is_a_front_end(family, tmp_path):
    tiny_model(family).save_pretrained(tmp_path / "encoder")
    network = build_network(NetworkConfig("nes2net-wavlm", str(tmp_path / "encoder"), layers=1))
    waveform = torch.tensor(noise(0.51))[None].requires_grad_()
    features = network.front_end(waveform)
    assert features.shape[1:] == network.front_end.shape(waveform.shape[1])
    assert features.shape[1] == 2
    assert torch.autograd.grad(features[..., 0].sum(), waveform)[0].any()

    save_checkpoint(tmp_path / "saved", network.eval())
    (tmp_path / "encoder" / "config.json").unlink()
    loaded = load_checkpoint(tmp_path / "saved").network
    torch.testing.assert_close(loaded(waveform).logits, network(waveform).logits)
    with torch.autocast("cpu", torch.bfloat16):
        assert loaded(waveform).logits.isfinite().all()


@torch.no_grad()
def test_all_states_are_those_of_transformers(front_end):
    waveform = torch.tensor(noise(0.5))[None]
    expected = tiny_model()(waveform, output_hidden_states=True).hidden_states
    found = load_encoder(front_end, states="all")(waveform)
    torch.testing.assert_close(found, torch.stack(expected, dim=1))


@torch.no_grad()
def test_whisper_hears_thirty_seconds_as_transformers_does():
    encoder = or_skip(load_encoder, "openai/whisper-tiny", layers=1)
    samples = noise(30)
    mel = transformers.WhisperFeatureExtractor()(samples, sampling_rate=16_000, return_tensors="pt")
    expected = encoder.model(mel.input_features).last_hidden_state
    torch.testing.assert_close(
        encoder(torch.tensor(samples)[None])[:, 0], expected, atol=1e-3, rtol=0
    )
    with pytest.raises(AudioError, match="at most 30 s"):
        encoder(torch.zeros(1, 31 * 16_000))


def test_an_encoder_without_safetensors_loads(tmp_path):
    model = tiny_model()
    model.config.save_pretrained(tmp_path)
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    loaded = load_encoder(str(tmp_path)).model
    assert torch.equal(loaded.encoder.layer_norm.bias, model.encoder.layer_norm.bias)
    assert torch.equal(*(one.feature_projection.projection.weight for one in (loaded, model)))


def test_unusable_encoders_are_refused(front_end, tmp_path):
    with pytest.raises(InputError, match="has 2 layers, so 3 cannot be kept"):
        load_encoder(front_end, layers=3)
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match='is a "bert" model'):
        load_encoder(str(tmp_path))
    tiny_model(num_hidden_layers=1).save_pretrained(tmp_path)
    tiny_model().config.save_pretrained(tmp_path)
    with pytest.raises(BackendError, match="lacks weights"):
        load_encoder(str(tmp_path))
