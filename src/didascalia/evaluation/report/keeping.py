"""A language's best model on dev, as one folder that `Captioner` opens."""

import shutil
from pathlib import Path

from didascalia.data.text import vocabulary
from didascalia.evaluation.report.entries import Entry
from didascalia.evaluation.report.formats import markdown_text
from didascalia.models.folder import (
    CAPTIONER,
    DECODER,
    EXAMPLES,
    FEATURES_INDEX,
    FORMAT,
    WEIGHTS,
    Description,
)
from didascalia.models.recipes import Recipe
from didascalia.utils.files import read_json, write_json, write_text

CARD = """\
# Image captioner ({language})

Made by didascalia. Caption photographs with `didascalia caption --model THIS_FOLDER PHOTOS`.

| | |
|---|---|
| Data | {data} |
| Training pairs | {pairs:,} |
| Translations | {translator} |
| Recipe | {recipe}, {embedding} embeddings, seed {seed} |
| Encoder | {encoder}, frozen; loaded by that name, not stored here |
| Preprocessing | upright RGB, then the encoder's own scaling, {framing} |
| Dev scores | BLEU-4 {bleu4:.1f}, CIDEr {cider:.1f} on {images:,} images |
| Dev references | {human_references:.0f}% written or validated by people |
| Chosen | by dev CIDEr among {models} model(s), so the dev scores flatter it |

It knows only the words and kinds of scene of its training captions, repeats their biases and
their translator's mistakes, and is often wrong. Check its captions before anyone relies on them.
{examples}The terms of the training data and of the encoder apply to it.
"""


def keep_best(
    output: Path,
    entries: list[Entry],
    recipes: dict[str, Recipe],
    features: list[Path],
    data: str,
    translator: str,
) -> None:
    """Pack the best entry with its model card. `features` has each recipe's dev features."""
    best = max(entries, key=lambda entry: entry.figures("dev")["cider"])
    assert best.model and best.captions
    recipe = recipes[best.cell["recipe"]]
    files = [best.model / name for name in (WEIGHTS, DECODER, vocabulary.FILE)]
    for file in [*files, *best.captions.glob(EXAMPLES)]:
        shutil.copyfile(file, output / file.name)
    dev_features = features[[*recipes].index(best.cell["recipe"])]
    description = Description(
        format=FORMAT,
        cell=best.cell,
        encoder_weights=read_json(dev_features / FEATURES_INDEX)["encoder_weights"],
        encoder=recipe.encoder,
        search=recipe.search,
    )
    write_json(output / CAPTIONER, description.model_dump())
    texts = {"data": data, "translator": translator, "encoder": best.encoder}
    card = CARD.format_map(
        best.cell
        | best.history
        | best.figures("dev")
        | {name: markdown_text(text) for name, text in texts.items()}
        | {
            "framing": "with its centre crop" if recipe.encoder.crop else "of the whole picture",
            "models": len(entries),
            "examples": f"`{EXAMPLES}` holds its training captions. " * recipe.search.consensus,
        }
    )
    write_text(output / "README.md", card)
