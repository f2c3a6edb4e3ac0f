"""A study's machine translations in one language, under review."""

from contextlib import AbstractContextManager
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from didascalia.collection.review.session import Item, ReviewSession
from didascalia.data.captions import read_captions
from didascalia.data.readers.model import clean, without_html
from didascalia.data.reviews import Decision, Decisions, Key
from didascalia.errors import DidascaliaError
from didascalia.pipeline.study import load_study


class TranslationReview(ReviewSession):
    """A review of a study's translations, stored in reviews/STUDY/LANGUAGE.jsonl."""

    closing_words = "Run `snakemake` to score with it."

    def __init__(
        self,
        name: str | None,
        language: str | None,
        translations: dict[str, dict[str, str]],
        translators: dict[str, str],
    ) -> None:
        """The folders of `translations` are by language and part, and `translators` are digests."""
        self.study, study = load_study(name)
        self.choices = translations
        if language is None and len(self.choices) == 1:
            (language,) = self.choices
        if language is None or language not in self.choices:
            raise DidascaliaError(
                f"Choose a translated language of the study {self.study} with --language: "
                f"{', '.join(self.choices) or 'it has none'}."
            )
        if not any(Path(folder).exists() for folder in self.choices[language].values()):
            raise DidascaliaError(
                f"The study {self.study} has no {language} translations yet. "
                f"Run `snakemake translate --config study={self.study}` first."
            )
        self.source, self.language = study.source, language
        self.translator = translators[language]
        self.decisions = Decisions(self.study, language, study.source)
        self.path = self.decisions.path
        items = self._read(language)
        self.keys, self.items = [*items], [*items.values()]

    def text(self, number: int) -> str | None:
        decision = self.decisions.latest.get(self.keys[number])
        return decision.text if decision else None

    def photograph(self, number: int) -> Path:
        return self.source.photographs([self.items[number].image])[0]

    def lock(self) -> AbstractContextManager[object]:
        """The review page and an import may run at the same time."""
        return self.decisions.lock()

    def store(self, number: int, text: str | None, is_unusable: bool = False) -> None:
        if self.text(number) != text:
            self.decisions.add([self.decision(number, text)])

    def decision(self, number: int, text: str | None) -> Decision:
        """The decision that `text` is the item's right translation."""
        fields = self.items[number]._asdict() | {"text": text, "translator": self.translator}
        return Decision.model_validate(fields)

    def refresh(self) -> None:
        """Take in what an import or another server has added."""
        self.decisions.reload()

    def known_texts(self, number: int) -> set[str]:
        """Every text that the item has had."""
        earlier = self.decisions.earlier.get(self.keys[number], ())
        return {clean(text) for text in (self.items[number].machine, *earlier)}

    def fits(self, number: int, text: str) -> bool:
        """Whether `text` is more like this language's translation than like another's."""
        return max(self.similarities(number, text).items(), key=lambda e: e[1])[0] == self.language

    def similarities(self, number: int, text: str) -> dict[str, float]:
        """How like the item's translation in each language `text` is, from 0 to 1."""
        texts, key = {self.language: self.known_texts(number)}, self.keys[number]
        texts |= {
            code: {items[key].machine} for code, items in self._others.items() if key in items
        }
        return {
            code: max(SequenceMatcher(None, old, text, autojunk=False).ratio() for old in known)
            for code, known in texts.items()
        }

    @cached_property
    def _others(self) -> dict[str, dict[Key, Item]]:
        return {code: self._read(code) for code in self.choices if code != self.language}

    def _read(self, language: str) -> dict[Key, Item]:
        items = {}
        for part, folder in self.choices[language].items():
            split = part if part in ("dev", "test") else "train"
            for c in read_captions(Path(folder)) if Path(folder).exists() else ():
                if c.source and not c.human:
                    key = clean(c.image), without_html(c.source)
                    items[key] = Item(split, c.image, c.source, c.text)
        return items
