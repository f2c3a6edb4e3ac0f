"""The paper's grid, scaled to a project's data."""

from typing import Any

from didascalia.data.corpus.parts import CorpusSettings
from didascalia.data.embeddings.settings import SkipGramSettings
from didascalia.report.render.formats import listed

SHARDS, SEEDS = (1, 2, 5, 10, 20), [1, 2, 3]
SMALLEST_SHARD = 200  # pairs
LARGE = 5  # with pairs for this many of the paper's shards, a shard has their size


def scaled(pairs: int) -> tuple[int, list[int]]:
    """A shard's size, and the paper's shard counts for which there are enough pairs."""
    size = CorpusSettings().shard_size
    least = size if pairs >= LARGE * size else SMALLEST_SHARD
    counts = [count for count in SHARDS if count <= 2 or count * least <= pairs]
    return min(size, pairs // counts[-1]), counts


def paper_block(shards: list[int]) -> dict[str, Any]:
    """The axes of the paper's Tables 2 and 3, with the seeds that it lacks."""
    return {"shards": shards, "embeddings": ["random", "skipgram"], "seeds": SEEDS}


def describe_grid(languages: list[str], shards: list[int], size: int) -> list[str]:
    """What the run trains, and the text that it fetches."""
    models, words = 2 * len(languages) * len(shards) * len(SEEDS), SkipGramSettings().words
    return [
        f"Experiment: {models} models in {listed(languages)}. They learn from "
        f"{listed([*map(str, shards)])} shards of {size:,} pairs, with and without skip-gram, "
        f"with {len(SEEDS)} seeds.",
        f"Text: up to {words:,} words of each language's Wikipedia, a download of about "
        f"{words / 2e5:,.0f} MB each.",
    ]
