"""Two sounds and a tiny model, for the tests of fine-tuning and of what builds on it."""

from earwitness.audio import SAMPLE_RATE, wav_bytes
from earwitness.training.language import Chat, write_chats
from tests import sounds


def save_sound(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(wav_bytes(samples, sample_rate=SAMPLE_RATE))
    return path


def two_sounds(folder):
    """A chat file in which only the audio tells the replies apart."""
    hum = save_sound(folder / "hum.wav", sounds.tone(200, 0.3))
    hiss = save_sound(folder / "hiss.wav", sounds.noise(0.4))
    chats = [Chat.about(hum, "What?", "hum"), Chat.about(hiss, "What?", "static")]
    write_chats(folder / "chats.jsonl", chats)
    return folder / "chats.jsonl"


def short_eared(folder):
    """A tiny Audio Flamingo 3 that hears 1 s, which costs far less than its usual window."""
    import transformers as hf

    from tests.alm import tiny

    tokenizer = tiny._tokenizer(audio_token="<sound>")
    config = hf.AudioFlamingo3Config(
        audio_config=tiny.ENCODER | {"intermediate_size": 32, "max_source_positions": 50},
        text_config=tiny.TEXT | {"model_type": "qwen2"},
        audio_token_id=tokenizer.audio_token_id,
    )
    hf.AudioFlamingo3Processor(
        tiny._extractor(chunk_length=1),
        tokenizer,
        chat_template=tiny._template("<sound>"),
        max_audio_len=1,
    ).save_pretrained(folder)
    return tiny._save(hf.AudioFlamingo3ForConditionalGeneration, config, folder)
