"""Whisper's first layers, a projector and SmolLM2, saved in the classes of Audio Flamingo 3."""

from collections.abc import Sequence
from pathlib import Path

import torch
import transformers as hf
from torch import Tensor
from torch.nn.functional import gelu

from earwitness.audio import SAMPLE_RATE, Samples

ENCODER, DECODER = "openai/whisper-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER_LAYERS = 2  # the artefacts of synthesis fade in the later layers
HEARD_S = 3
AUDIO_TOKEN = "<empty_output>"  # one of SmolLM2's special tokens, which chat does not use
TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role + '\n' }}{% for part in m.content %}"
    "{{ '" + AUDIO_TOKEN + "' if part.type == 'audio' else part.text }}"
    "{% endfor %}{{ '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
_RIDGE, _STEADINESS = 0.01, 0.1


def join(text_layers: int) -> tuple[hf.PreTrainedModel, hf.AudioFlamingo3Processor]:
    """The model, with a random projector, and its processor."""
    whisper = hf.WhisperModel.from_pretrained(ENCODER).encoder
    smol = hf.AutoModelForCausalLM.from_pretrained(
        DECODER, num_hidden_layers=text_layers, dtype=torch.float32
    )
    processor = hf.AudioFlamingo3Processor(
        hf.WhisperFeatureExtractor(feature_size=whisper.config.num_mel_bins, chunk_length=HEARD_S),
        hf.AutoTokenizer.from_pretrained(DECODER),
        chat_template=TEMPLATE,
        audio_token=AUDIO_TOKEN,
        max_audio_len=HEARD_S,
    )
    positions = processor.feature_extractor.nb_max_frames // 2
    config = hf.AudioFlamingo3Config(
        audio_config={
            "num_mel_bins": whisper.config.num_mel_bins,
            "hidden_size": whisper.config.d_model,
            "intermediate_size": whisper.config.encoder_ffn_dim,
            "num_attention_heads": whisper.config.encoder_attention_heads,
            "num_hidden_layers": ENCODER_LAYERS,
            "max_source_positions": positions,
        },
        text_config=smol.config.to_dict() | {"tie_word_embeddings": False},
        audio_token_id=processor.audio_token_id,
    )
    torch.manual_seed(0)
    model = hf.AudioFlamingo3ForConditionalGeneration(config).eval()
    model.generation_config = smol.generation_config
    model.model.language_model.load_state_dict(smol.model.state_dict())
    model.lm_head.load_state_dict(smol.lm_head.state_dict())
    tower, pretrained = model.model.audio_tower, whisper.state_dict()
    pretrained["embed_positions.weight"] = pretrained["embed_positions.weight"][:positions]
    # Whisper's last normalisation was made for its last layer, so a plain one takes its place.
    pretrained |= tower.layer_norm.state_dict(prefix="layer_norm.")
    tower.load_state_dict({name: pretrained[name] for name in tower.state_dict()})
    return model, processor


@torch.no_grad()
def align(
    model: hf.PreTrainedModel,
    processor: hf.AudioFlamingo3Processor,
    clips: Sequence[Samples],
    amounts: dict[str, Sequence[float]],
) -> None:
    """Fit the projector so that a clip's tokens hold each word's embedding in the given amount.

    This is a ridge regression on random features. By gradient descent through the language model,
    the same would take hours on a CPU.
    """

    def embedding(word: str) -> Tensor:
        table = model.get_input_embeddings().weight
        return table[processor.tokenizer.encode(word)[0]] - table.mean(dim=0)

    frames = [_encode(model, processor, clip) for clip in clips]
    first, last = (getattr(model.model.multi_modal_projector, f"linear_{n}") for n in (1, 2))
    everything = torch.cat(frames)
    first.weight.normal_(std=first.in_features**-0.5).div_(everything.std(dim=0))
    first.bias.copy_(-first.weight @ everything.mean(dim=0))

    hidden = [gelu(first(one)) for one in frames]
    means = torch.stack([one.mean(dim=0) for one in hidden])
    within = torch.cat([one - one.mean(dim=0) for one in hidden]).T.cov()
    spread = means.T.cov() + _STEADINESS * within + _RIDGE * torch.eye(len(within))
    targets = torch.tensor(list(amounts.values())).T @ torch.stack(list(map(embedding, amounts)))
    centred = means - means.mean(dim=0)
    last.weight.copy_(torch.linalg.solve(spread, centred.T @ targets / len(clips)).T)
    last.bias.copy_(embedding(" sound") - last.weight @ means.mean(dim=0))


def save(model: hf.PreTrainedModel, processor: hf.AudioFlamingo3Processor, folder: Path) -> None:
    unfinished = folder.with_name(f".{folder.name}")
    model.save_pretrained(unfinished)
    processor.save_pretrained(unfinished)
    unfinished.replace(folder)


def _encode(
    model: hf.PreTrainedModel, processor: hf.AudioFlamingo3Processor, clip: Samples
) -> Tensor:
    heard = processor.feature_extractor(
        clip, sampling_rate=SAMPLE_RATE, return_attention_mask=True, return_tensors="pt"
    )
    frames = model.model.audio_tower(heard.input_features, heard.attention_mask).last_hidden_state
    return frames[0, : heard.attention_mask.sum() // 4]
