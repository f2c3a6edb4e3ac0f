"""One part's captions in another language."""

from collections.abc import Sequence
from pathlib import Path

from didascalia.data.captions import Caption, read_captions, write_captions
from didascalia.data.translation.budget import check_limit
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import AnyTranslator
from didascalia.errors import DidascaliaError, some
from didascalia.progress import log


def translate(
    output: Path,
    captions: Path,
    translator: AnyTranslator,
    source: str,
    target: str,
    adaptation: Path | None = None,
    careful: bool = False,
) -> None:
    """Store a machine translation of each caption in the folder `captions`."""
    originals, translator = read_captions(captions), translator.adapted(adaptation)
    memory = Memory(translator.careful() if careful else translator, source, target)
    texts = memory.translate([caption.text for caption in originals])
    if empty := texts.count(""):
        log.warning(
            f"the translator failed on {empty:,} of {len(texts):,} captions, which are left out"
        )
    write_captions(
        output,
        (
            Caption(c.id, c.image, text, False, c.text, untranslated=not text)
            for c, text in zip(originals, texts, strict=True)
        ),
    )


def translate_again(
    output: Path,
    captions: Path,
    translator: AnyTranslator,
    source: str,
    target: str,
    adaptation: Path,
) -> None:
    """Have the adapted translator redo those of a part's translations that nobody has validated."""
    rows, memory = read_captions(captions), Memory(translator.adapted(adaptation), source, target)
    sources = [row.source for row in rows if row.source and not row.human]
    texts = dict(zip(sources, memory.translate(sources), strict=True))
    redone = ((row, not row.human and texts.get(row.source or "")) for row in rows)
    write_captions(
        output, (c._replace(text=new, untranslated=False) if new else c for c, new in redone)
    )


def translate_part(
    output: Path,
    corpus: Path,
    part: str,
    translator: AnyTranslator,
    source: str,
    target: str,
    grid: Sequence[tuple[AnyTranslator, str, list[str]]] = (),
) -> None:
    """Translate one part. The `grid` has each translator's language and parts.

    A translator with a cap starts only if the cap allows for all that the grid needs of its kind.
    """
    if translator.character_limit() is not None:
        needed: dict[tuple[str, str], int] = {}
        for other, language, parts in (row for row in grid if row[0].kind == translator.kind):
            memory = Memory(other, source, language)
            unknown = memory.unknown(c.text for name in parts for c in read_captions(corpus / name))
            needed |= {(memory.name, sentence): len(sentence) for sentence in unknown}
        check_limit(translator, characters := sum(needed.values()))
        if characters:
            cost = f"{characters:,} characters ({len(needed):,} sentences)"
            log.warning(f"The grid's captions will cost {cost} of {translator.kind}")
    translate(output, corpus / part, translator, source, target)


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
    if split == "train":  # the whole split may lack pairs, as it only serves to count words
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
