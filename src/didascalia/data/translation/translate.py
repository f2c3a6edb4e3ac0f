"""One part's captions in another language."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import AnyTranslator
from didascalia.utils.errors import DidascaliaError, some
from didascalia.utils.progress import log


def translate(
    output: Path,
    captions: Path,
    translator: AnyTranslator,
    source: str,
    target: str,
    later: Sequence[Path] = (),
) -> None:
    """Store a machine translation of each caption in the folder `captions`.

    A paid translator starts only if it can also afford the folders that it will be given `later`.
    """
    originals = read_captions(captions)
    needed = (caption.text for folder in [captions, *later] for caption in read_captions(folder))
    check_cost(needed, translator, source, target)
    texts = Memory(translator, source, target).translate([caption.text for caption in originals])
    if empty := texts.count(""):
        log.warning(
            f"the translator failed on {empty:,} of {len(texts):,} captions, "
            "which keep their source text in training, and are no references"
        )
    write_captions(
        output,
        (
            Caption(c.id, c.image, text or c.text, False, c.text, untranslated=not text)
            for c, text in zip(originals, texts, strict=True)
        ),
    )


def translate_part(
    output: Path,
    corpus: Path,
    part: str,
    translator: AnyTranslator,
    source: str,
    target: str,
    all_parts: list[str],
) -> None:
    """Translate one of `all_parts`."""
    later = [corpus / name for name in all_parts]
    translate(output, corpus / part, translator, source, target, later)


def check_cost(
    sentences: Iterable[str], translator: AnyTranslator, source: str, target: str
) -> None:
    """Say what a paid translator will be sent, and refuse more than its cap."""
    if (limit := translator.character_limit()) is None:
        return
    memory = Memory(translator, source, target)
    unknown = memory.unknown(sentences)
    characters = sum(map(len, unknown))
    cost = f"{memory.name} will be sent {characters:,} characters ({len(unknown):,} sentences)"
    if characters > limit:
        raise DidascaliaError(
            f"{cost}, which is more than it may be. To allow it, raise the translator's "
            f"`max_characters` under `languages.{target}` from {limit:,}."
        )
    if characters:
        log.warning(cost)


def look_up(
    output: Path, captions: Path, existing: Path, language: str, part: str, translated: bool
) -> None:
    """Take translations that exist. A shard needs one for each pair; the other parts need not.

    Unless they are `translated`, the captions are independent ones, and are given no source.
    """
    originals = {caption.id: caption for caption in read_captions(captions) if translated}
    split = part if part in ("dev", "test") else "train"
    available = read_captions(existing / split)
    by_id = {caption.id: caption for caption in available}
    missing = [c.label() for c in originals.values() if c.id not in by_id]
    lack = f"The existing {language} captions lack {len(missing):,} of the pairs in {part}"
    if missing and part != split:
        raise DidascaliaError(
            f"{lack} ({some(missing)}). Every language trains on the same pairs: add them, or "
            f"give `languages.{language}` a machine translator in params.yaml. "
            f"`didascalia sentences --language {language} --output FILE` lists those in use. "
            "Without numbers or ids, an image needs as many translations as it has captions."
        )
    if split == "train":  # of the whole split, only words are counted
        available = [by_id[name] for name in originals if name in by_id]
    elif missing and not any(caption.source for caption in available):
        log.warning(f"{lack} ({some(missing)}).")
    write_captions(
        output,
        (
            caption._replace(source=originals[caption.id].text)
            if caption.source is None and caption.id in originals
            else caption
            for caption in available
        ),
    )
