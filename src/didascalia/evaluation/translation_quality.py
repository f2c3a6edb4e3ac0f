"""How close a machine translator comes to human translations."""

from pathlib import Path
from typing import Any

from sacrebleu import BLEU, CHRF

from didascalia.data.captions import read_captions
from didascalia.data.translation.memory import Memory
from didascalia.data.translation.translators import AnyTranslator
from didascalia.evaluation.tokenizers import as_read, is_unspaced
from didascalia.storage.files import write_json

FILE, ADAPTATION = "quality.json", "adaptation.json"


def measure(memory: Memory, sources: list[str], references: list[str]) -> dict[str, Any]:
    """The chrF and BLEU of the translator's version of `sources`."""
    result: dict[str, Any] = {"translator": memory.name, "sentences": len(sources)}
    if sources:
        sides = memory.translate(sources), references
        translations, references = ([as_read(t, memory.languages[1]) for t in s] for s in sides)
        bleu = BLEU(tokenize="char" if is_unspaced(references) else "13a", force=True)
        for name, metric in (("chrf", CHRF()), ("chrf_pp", CHRF(word_order=2)), ("bleu", bleu)):
            result[name] = metric.corpus_score(translations, [references]).score
            result[f"{name}_signature"] = str(metric.get_signature())
    return result


def rate_translator(
    output: Path,
    human: Path,
    translator: AnyTranslator,
    source: str,
    target: str,
    adaptation: Path | None = None,
) -> None:
    """Store those figures for the sentences that people translated."""
    pairs = [(c.source, c.text) for c in read_captions(human) if c.human and c.source]
    sources, references = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    memory = Memory(translator.adapted(adaptation), source, target)
    write_json(output / FILE, measure(memory, sources, references))
