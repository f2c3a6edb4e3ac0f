"""The translations that there are to review, and the decisions about them."""

from pathlib import Path
from typing import Any, NamedTuple

from didascalia.cli.workflow import list_outputs
from didascalia.data.corpus.captions import read_captions
from didascalia.data.readers.model import clean
from didascalia.data.reviews import Decision, Decisions
from didascalia.pipeline.study import load_study
from didascalia.utils.errors import DidascaliaError


class Item(NamedTuple):
    """One machine translation to review."""

    split: str
    image: str
    source: str
    machine: str

    @property
    def key(self) -> tuple[str, str]:
        """What its decision is filed under."""
        return clean(self.image), clean(self.source)

    def decided(self, text: str) -> Decision:
        """The decision that `text` is the right translation."""
        return Decision.model_validate(self._asdict() | {"text": clean(text)})


class ReviewSession:
    """A study's machine translations in one language, and the decisions about them."""

    def __init__(self, name: str | None, language: str | None) -> None:
        name, study = load_study(name)
        choices = list_outputs(name).translations
        if language is None and len(choices) == 1:
            (language,) = choices
        if language is None or language not in choices:
            raise DidascaliaError(
                f"Choose a translated language of the study {name} with --language: "
                f"{', '.join(choices) or 'it has none'}."
            )
        self.source, self.language = study.source, language
        self.decisions = Decisions(name, language)
        folders = {part: Path(folder) for part, folder in choices[language].items()}
        if not any(folder.exists() for folder in folders.values()):
            raise DidascaliaError(
                f"The study {name} has no {language} translations yet. "
                f"Run `snakemake translate --config study={name}` first."
            )
        items = (
            Item(
                part if part in ("dev", "test") else "train",
                caption.image,
                caption.source,
                caption.text,
            )
            for part, folder in folders.items()
            if folder.exists()
            for caption in read_captions(folder)
            if caption.source and not caption.human
        )
        self.items = list({item.key: item for item in items}.values())

    def text(self, item: Item) -> str | None:
        """What was last decided."""
        decision = self.decisions.latest.get(item.key)
        return decision.text if decision else None

    def progress(self) -> dict[str, list[int]]:
        """Done and total, by split."""
        counts: dict[str, list[int]] = {}
        for item in self.items:
            count = counts.setdefault(item.split, [0, 0])
            count[0] += item.key in self.decisions.latest
            count[1] += 1
        return counts

    def view(self, number: int, undecided: bool = False) -> dict[str, Any]:
        """The item at `number`; or the first undecided one from there on, going round."""
        self.decisions.reload()
        order = [n % len(self.items) for n in range(number, number + len(self.items))]
        waiting = (n for n in order if self.items[n].key not in self.decisions.latest)
        number = next(waiting, order[0]) if undecided else order[0]
        item = self.items[number]
        about = {"language": self.language, "count": len(self.items), "progress": self.progress()}
        return item._asdict() | about | {"number": number, "text": self.text(item)}

    def decide(self, item: Item, text: str, seen: str | None) -> bool:
        """Record `text`, unless another decision has been made since the reviewer saw `seen`."""
        with self.decisions.lock():
            self.decisions.reload()
            if self.text(item) == clean(text):
                return True
            if self.text(item) != seen:
                return False
            self.decisions.add([item.decided(text)])
            return True
