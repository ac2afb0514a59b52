"""Text and temporal localisation reasoning: speech over a background."""

from collections.abc import Iterator
from itertools import permutations

from earwitness.benchmarks.art.bank import Bank, Clip, Speaker, Thing
from earwitness.benchmarks.art.building.scene import Facts, Scene, Template, shuffled, speech, take
from earwitness.benchmarks.art.building.script import DIALOGUES, SEASONS, Utterance
from earwitness.benchmarks.art.building.templates.sounds import same_thing


def scenes(bank: Bank) -> Iterator[Template]:
    casts = list(permutations(bank.cast("ttlr"), 2))
    backgrounds = [thing for thing in bank.heard if thing.scene and casts]

    def behind(thing: Thing, f: Facts) -> Clip:
        return take(bank.clips[thing.name], f)

    def turns(dialogue: str, f: Facts) -> tuple[list[tuple[Speaker, str]], dict[str, str]]:
        cast = shuffled(casts, f)[0]
        slots = {"speaker_A": cast[0].name, "speaker_B": cast[1].name, "dialogue": dialogue}
        return list(zip(cast, map(str.strip, dialogue.split("/")), strict=True)), slots

    def fitting(number: int, slot: str, column: str, talks: list[Utterance]) -> Template:
        def stage(f: Facts) -> Scene:
            spoken, slots = turns(f.words.text, f)
            slots |= {slot: f.named, "about": f.words.about, "sound": f.background.name}
            return Scene(slots, (speech(*spoken, background=behind(f.background, f)),))

        return Template(
            id=f"ttlr_{number}",
            wordings=("Do the words and the background both suggest {named}?",),
            asked={"named": sorted({talk.about for talk in talks})},
            heard={"words": talks, "background": [b for b in backgrounds if getattr(b, column)]},
            rule=lambda f: f.named == f.words.about == getattr(f.background, column),
            stage=stage,
            needs=f"two English voices, and clips of things that have a `scene` and a `{column}`",
        )

    def described(f: Facts) -> Scene:
        speaker = shuffled(casts, f)[0][0]
        slots = {"speaker": speaker.name, "utterance": f.words.scene, "about": f.words.name}
        part = speech((speaker, f.words.scene), background=behind(f.background, f))
        return Scene(slots | {"sound": f.background.name}, (part,))

    def apart(f: Facts) -> Scene:
        spoken, slots = turns(" / ".join(shuffled(DIALOGUES, f)[0]), f)
        things = (f.background_a, f.background_b)
        return Scene(
            slots | {"sound_A": things[0].name, "sound_B": things[1].name},
            tuple(
                speech(turn, background=behind(t, f))
                for turn, t in zip(spoken, things, strict=True)
            ),
        )

    needs = "two English voices, and clips of two things that have a `scene`"
    talks = [Utterance(b.talk, b.place) for b in backgrounds if b.talk and b.place]
    yield fitting(0, "place", "place", talks)
    yield Template(
        id="ttlr_1",
        wordings=(
            "Does the speaker describe what you hear in the background?",
            "Does the background match what the speaker says?",
        ),
        heard={"words": backgrounds, "background": backgrounds},
        rule=lambda f: same_thing(f.words, f.background),
        stage=described,
        needs=needs,
    )
    yield fitting(2, "time", "season", list(SEASONS))
    yield Template(
        id="ttlr_3",
        wordings=("Is the same sound in the background behind both speakers?",),
        heard={"background_a": backgrounds, "background_b": backgrounds},
        rule=lambda f: same_thing(f.background_a, f.background_b),
        stage=apart,
        needs=needs,
    )
