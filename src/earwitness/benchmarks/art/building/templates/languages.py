"""Cross-recording language identification. A language stands for its country."""

from collections.abc import Callable, Iterator, Sequence

from earwitness.benchmarks.art.bank import Bank
from earwitness.benchmarks.art.building.scene import Facts, Scene, Template, shuffled, speech
from earwitness.benchmarks.art.building.script import LANGUAGES
from earwitness.benchmarks.art.items import grouped

_SIDES = "abc"


def _spoken(f: Facts) -> list[str]:
    return [getattr(f, f"language_{side}") for side in _SIDES if hasattr(f, f"language_{side}")]


def languages(bank: Bank) -> Iterator[Template]:
    casts = grouped((s for s in bank.speakers if s.serves("crli")), lambda s: s.language)
    known = [language for language in LANGUAGES if len(casts.get(language, ())) >= len(_SIDES)]

    def template(
        number: int,
        speakers: int,
        rule: Callable[[Facts], bool],
        *wordings: str,
        **asked: Sequence[str],
    ) -> Template:
        def stage(f: Facts) -> Scene:
            slots, parts = {name: getattr(f, name) for name in asked}, []
            for index, language in enumerate(_spoken(f)):
                speaker = shuffled(casts[language], f, "speaker")[index]
                sentence = shuffled(LANGUAGES[language].sentences, f, "sentence")[index]
                side = _SIDES[index].upper()
                slots |= {f"speaker_{side}": speaker.name, f"language_{side}": language}
                parts.append(speech((speaker, sentence)))
            return Scene(slots, tuple(parts))

        return Template(
            id=f"crli_{number}",
            wordings=wordings,
            asked=asked,
            heard={f"language_{side}": known for side in _SIDES[:speakers]},
            rule=rule,
            stage=stage,
            needs=f"three voices each in more of {', '.join(LANGUAGES)}",
        )

    def distinct(count: int) -> Callable[[Facts], bool]:
        return lambda f: len(set(_spoken(f))) == count

    yield template(0, 3, distinct(1), "Do all three speakers use the same language?")
    yield template(1, 2, distinct(2), "Do the two speakers use different languages?")
    yield template(2, 3, distinct(3), "Do you hear three different languages after this question?")
    yield template(
        3,
        1,
        lambda f: f.capital == LANGUAGES[f.language_a].capital,
        "Is {capital} the capital of the next speaker's country?",
        capital=[LANGUAGES[language].capital for language in known],
    )
    yield template(4, 2, distinct(1), "Are the two speakers from the same country?")
    yield template(
        5,
        1,
        lambda f: f.country in LANGUAGES[f.language_a].neighbours,
        "Does the next speaker's country share a land border with {country}?",
        country=sorted({name for language in known for name in LANGUAGES[language].neighbours}),
    )
