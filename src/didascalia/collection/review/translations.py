"""A study's machine translations in one language, under review."""

from contextlib import AbstractContextManager
from pathlib import Path

from didascalia.collection.page.session import Item, ReviewSession
from didascalia.data.captions import read_captions
from didascalia.data.reviews import Review, Reviews, review_key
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
        if language is None and len(translations) == 1:
            (language,) = translations
        if language is None or language not in translations:
            raise DidascaliaError(
                f"Choose a translated language of the study {self.study} with --language: "
                f"{', '.join(translations) or 'it has none'}."
            )
        if not any(Path(folder).exists() for folder in translations[language].values()):
            raise DidascaliaError(
                f"The study {self.study} has no {language} translations yet. "
                f"Run `snakemake translate --config study={self.study}` first."
            )
        self.source, self.language = study.source, language
        self.translator = translators[language]
        self.reviews = Reviews(self.study, language, study.source)
        self.path, items = self.reviews.path, {}
        for part, folder in translations[language].items():
            split = part if part in ("dev", "test") else "train"
            for c in read_captions(Path(folder)) if Path(folder).exists() else ():
                if c.source and not c.human:
                    items[review_key(c.image, c.source)] = Item(split, c.image, c.source, c.text)
        self.keys, self.items = [*items], [*items.values()]

    def text(self, number: int) -> str | None:
        return self.reviews.value(self.keys[number])

    def photograph(self, number: int) -> Path:
        return self.source.photographs([self.items[number].image])[0]

    def picture(self, number: int) -> str:
        """Its fingerprint, if the photograph is the user's own, and so could be renamed."""
        return self.reviews.captioned(self.keys[number]).picture

    def lock(self) -> AbstractContextManager[object]:
        """The review page and an import may run at the same time."""
        return self.reviews.lock()

    def store(self, number: int, text: str | None, mark: str = "") -> None:
        if self.text(number) != text:
            self.reviews.add([self.review(number, text)])

    def review(self, number: int, text: str | None) -> Review:
        """The decision that `text` is the item's right translation."""
        fields = {"text": text, "translator": self.translator, "picture": self.picture(number)}
        return Review.model_validate(self.items[number]._asdict() | fields)

    def refresh(self) -> None:
        """Take in what an import or another server has added."""
        self.reviews.reload()
