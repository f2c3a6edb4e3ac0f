"""Adapt a translator to people's sentences, and keep the result only if it is no worse."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from sacrebleu import CHRF

from didascalia.data.captions import Caption, read_captions, read_usable
from didascalia.data.corpus.parts import shuffled
from didascalia.data.corpus.photographs import Inventory
from didascalia.data.readers.model import clean
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import AnyTranslator
from didascalia.evaluation.translation_quality import ADAPTATION, measure
from didascalia.storage.files import write_json

Pair = tuple[str, str]
FEWEST_PAIRS, MOST_PAIRS = 20, 2000
HELD_OUT, FEWEST_HELD_OUT, MOST_HELD_OUT = 0.1, 10, 100
MOST_HALVINGS = 2
# People correct what the plain translator wrote, which flatters it by about this much chrF++.
# Only the weakest adapter is given the benefit, since it can do little harm.
HEAD_START = 2.0


def adapt_translator(
    output: Path,
    captions: list[Path],
    images: list[Path],
    scored: list[Path],
    translator: AnyTranslator,
    source: str,
    target: str,
    described: Path | None = None,
) -> None:
    """Learn from those `captions` of the usable `images` that people wrote or validated.

    One that translates nothing is paired with what a model wrote of the photograph in `described`.
    A pair that repeats a sentence of the `scored` parts is left out.
    """
    usable = {name for folder in images for name in Inventory.load(folder).kept}
    human = [c for c in read_usable(captions) if c.human and c.image in usable]
    unseen = {_plain(caption.text) for caption in read_usable(scored)}
    human = [c for c in human if _plain(c.text) not in unseen]
    plain = Memory(translator, source, target)
    pairs = _nearest([c for c in human if not c.source], described, plain) if described else []
    pairs += shuffled([(c.source, c.text) for c in human if c.source], 0, "\n".join)
    pairs = [pair for pair in dict.fromkeys(pairs) if _plain(pair[0]) not in unseen][:MOST_PAIRS]
    found: dict[str, float] = {"pairs": len(pairs), "held_out": 0, "is_kept": False}
    if len(pairs) >= FEWEST_PAIRS:
        learnt, held_out = _split(pairs)
        file = output / str(translator.adaptation_file)
        plain.translator.adapt(learnt, *plain.languages, file)
        before = _score(plain, held_out)
        # Loose pairs, such as two descriptions of one photograph, also teach it to invent.
        for halvings in range(MOST_HALVINGS + 1):
            after = _score(Memory(translator.adapted(output), source, target), held_out)
            if after >= before or halvings == MOST_HALVINGS or not translator.weaken(file):
                break
        is_kept = after >= before - (HEAD_START if halvings == MOST_HALVINGS else 0)
        found |= {"held_out": len(held_out), "before": before, "after": after, "is_kept": is_kept}
        if not is_kept:
            file.unlink()
    write_json(output / ADAPTATION, found)


def _score(memory: Memory, pairs: list[Pair]) -> float:
    return measure(memory, *map(list, zip(*pairs, strict=True)))["chrf_pp"]


def _nearest(captions: Sequence[Caption], described: Path, memory: Memory) -> list[Pair]:
    """Each description, with the caption of its photograph that is most like its translation."""
    texts, metric = defaultdict(list), CHRF(lowercase=True)
    for caption in captions:
        texts[caption.image].append(caption.text)
    rows = [row for row in read_captions(described) if row.text and row.image in texts]
    drafts = memory.translate([row.text for row in rows])
    return [
        (row.text, max((metric.sentence_score(draft, [t]).score, t) for t in texts[row.image])[1])
        for row, draft in zip(rows, drafts, strict=True)
    ]


def _split(pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
    """The pairs to learn from, and those to judge by. No source sentence is in both."""
    sources = shuffled({sentence for sentence, _ in pairs}, 1)
    count = min(MOST_HELD_OUT, max(FEWEST_HELD_OUT, round(HELD_OUT * len(sources))))
    held_out = set(sources[: min(count, (len(sources) + 1) // 2)])
    return [p for p in pairs if p[0] not in held_out], [p for p in pairs if p[0] in held_out]


def _plain(sentence: str) -> str:
    return "".join(filter(str.isalnum, clean(sentence).casefold()))
