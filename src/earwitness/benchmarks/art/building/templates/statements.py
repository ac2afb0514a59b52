"""Selective text inference: what a speaker of one gender says."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from earwitness.benchmarks.art.bank import Bank
from earwitness.benchmarks.art.building.scene import Facts, Scene, Template, speech
from earwitness.benchmarks.art.building.script import FIGURES, PEOPLE, TOPICS, TRIVIA, Utterance


class _Gender(NamedTuple):
    name: str
    person: str


_GENDERS = (_Gender("female", "woman"), _Gender("male", "man"))
_NEEDS = "a female and a male English voice"


def _described(f: Facts) -> Scene:
    slots = {"speaker": f.speaker.name, "utterance": f.words.text}
    slots |= {"speaker_gender": f.speaker.gender, "about": f.words.about}
    return Scene(slots, (speech((f.speaker, f.words.text)),))


def _someone(f: Facts) -> bool | None:
    if f.speaker_a == f.speaker_b or f.words_a == f.words_b:
        return None
    turns = ((f.speaker_a, f.words_a), (f.speaker_b, f.words_b))
    return any(who.gender == f.gender.name and said.about == f.about for who, said in turns)


def statements(bank: Bank) -> Iterator[Template]:
    cast = [speaker for speaker in bank.cast("sti") if speaker.gender]

    def template(
        number: int,
        deed: str,
        utterances: Sequence[Utterance],
        slot: str,
        about: Sequence[str] = (),
    ) -> Template:
        def stage(f: Facts) -> Scene:
            turns = {"A": (f.speaker_a, f.words_a), "B": (f.speaker_b, f.words_b)}
            slots = {"gender": f.gender.name, slot: f.about}
            for side, (who, said) in turns.items():
                slots |= {f"speaker_{side}": who.name, f"gender_{side}": who.gender}
                slots |= {f"utterance_{side}": said.text, f"about_{side}": said.about}
            return Scene(slots, tuple(speech((who, said.text)) for who, said in turns.values()))

        return Template(
            id=f"sti_{number}",
            wordings=(f"In the next two clips, does a {{gender.person}} {deed}?",),
            asked={"gender": _GENDERS, "about": about or sorted({u.about for u in utterances})},
            heard={
                "speaker_a": cast,
                "speaker_b": cast,
                "words_a": utterances,
                "words_b": utterances,
            },
            rule=_someone,
            stage=stage,
            needs=_NEEDS,
        )

    yield Template(
        id="sti_0",
        wordings=(
            "Does the next speaker talk about someone of the opposite gender?",
            "Do the next speaker and the person described differ in gender?",
        ),
        heard={"speaker": cast, "words": PEOPLE},
        rule=lambda f: f.speaker.gender != f.words.about,
        stage=_described,
        needs=_NEEDS,
    )
    yield template(1, "talk about {about}", TOPICS, "subject")
    yield template(2, "ask something whose answer is {about}", TRIVIA, "ans")
    yield template(3, "talk about a real historical figure", FIGURES, "subject", ["historical"])
