"""A language's best model on dev, as one folder that `Captioner` opens."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from huggingface_hub import EvalResult, ModelCardData

from didascalia.data.corpus.photographs import Inventory
from didascalia.data.text.letters import base_language
from didascalia.data.translation.translators import AnyTranslator
from didascalia.evaluation.report.calibration import Calibration
from didascalia.evaluation.report.choice import choose
from didascalia.evaluation.report.entries import Entry
from didascalia.evaluation.report.formats import markdown_prose, markdown_text
from didascalia.evaluation.report.tables import encoder_caveat, overlap_warning
from didascalia.evaluation.report.verdict import verdict
from didascalia.models.folder import (
    CAPTIONER,
    CARD,
    EXAMPLES,
    FAMILIAR,
    FEATURES_INDEX,
    FORMAT,
    MODEL_FILES,
    NEIGHBOUR_CAPTIONS,
    PLUGIN_FILES,
    Description,
)
from didascalia.models.recipes import Recipe
from didascalia.storage.files import read_json, write_json, write_text

CARD_TEXT = """\
---
{metadata}
---

# Image captioner ({language})

{verdict}

Made by didascalia. Caption photographs with `didascalia caption --model MODEL PHOTOS`,
where MODEL is this folder, or its name on the Hugging Face Hub.
{plugins}
| | |
|---|---|
| Data | {data} |
| Training pairs | {pairs:,} |
| Translations | {translator} |
| Recipe | {recipe}, {trained}, seed {seed} |
| Encoder | {encoder}, frozen; loaded by that name, not stored here |
| Preprocessing | upright RGB, then the encoder's own scaling{framing} |
| Dev scores | BLEU-4 {bleu4:.1f}, CIDEr {cider:.1f} on {images:,} images |
| Dev references | {human_references:.0f}% written or validated by people |
| Confidence | {confidence} |
| Chosen | among {models} model(s) {reason}; so the dev scores flatter it |

It repeats the biases of its training captions and the mistakes of its translator, and is often
wrong, above all on other kinds of scene. Check its captions before anyone relies on them.
{examples}The terms of the training data and of the pretrained models apply to it.{terms}{caveat}
{overlap}"""


def keep_best(
    output: Path,
    entries: list[Entry],
    recipes: dict[str, Recipe],
    features: list[Path],
    photographs: list[Path],
    data: str,
    translator: str,
    split: str,
    from_english: AnyTranslator | None = None,
    terms: Sequence[str] = (),
) -> None:
    """Pack the best entry with its model card. `features` has each recipe's dev features."""
    models = [entry for entry in entries if entry.system == "model"]
    best, reason = choose(models)
    assert best.model and best.captions
    recipe = recipes[best.cell["recipe"]]
    files = [best.model / name for name in MODEL_FILES]
    for file in filter(Path.exists, [*files, best.captions / FAMILIAR, best.captions / EXAMPLES]):
        shutil.copyfile(file, output / file.name)
    if recipe.model:
        shutil.copytree(best.model / PLUGIN_FILES, output / PLUGIN_FILES)
    dev_features = features[[*recipes].index(best.cell["recipe"])]
    description = Description(
        format=FORMAT,
        cell=best.cell,
        encoder_weights=read_json(dev_features / FEATURES_INDEX)["encoder_weights"],
        encoder=recipe.encoder,
        search=recipe.search,
        vlm=recipe.vlm,
        model=recipe.model,
        translator=from_english if best.translator else None,
    )
    write_json(output / CAPTIONER, description.model_dump(mode="json"))
    texts = {"data": data, "translator": best.translator or translator, "encoder": best.networks()}
    texts["confidence"] = "none" if recipe.model else _fit_confidence(output, best, split)
    overlap = sum(len(Inventory.load(folder).overlap) for folder in photographs)
    card = CARD_TEXT.format_map(
        best.cell
        | best.history
        | best.figures("dev")
        | {name: markdown_text(text) for name, text in texts.items()}
        | {
            "metadata": _hub_metadata(best, recipe, data),
            "verdict": markdown_prose(verdict(entries, split)),
            "caveat": encoder_caveat([best.networks()]),
            "terms": "".join(f" {markdown_text(sentence)}" for sentence in terms),
            "overlap": overlap_warning(overlap),
            "framing": recipe.encoder.framing(),
            "plugins": _plugin_note(recipe, description),
            "models": len(models),
            "reason": reason,
            "trained": _training_note(best, recipe),
            "examples": "".join(
                f"`{name}` holds training captions. "
                for name in (EXAMPLES, NEIGHBOUR_CAPTIONS)
                if (output / name).exists()
            ),
        }
    )
    write_text(output / CARD, card)


def _hub_metadata(model: Entry, recipe: Recipe, data: str) -> str:
    """The YAML by which the Hub files a model. It has no licence: that is its owner's to choose."""
    network, dev = dict(recipe.vlm or recipe.encoder), model.figures("dev")
    # Only a model from the Hub has a commit, and torchvision's names are not the Hub's.
    name = network.get("name") if network.get("revision") else None
    is_on_hub = name and not name.startswith("torchvision/")
    return ModelCardData(
        model_name=model.name,
        language=base_language(model.cell["language"]),
        library_name="didascalia",
        pipeline_tag="image-to-text",
        tags=["image-captioning"],
        base_model=name if is_on_hub else None,
        base_model_relation="adapter" if is_on_hub else None,  # the base stays frozen
        eval_results=[
            EvalResult(
                "image-to-text", "custom", data, metric, round(dev[metric], 1), dataset_split="dev"
            )
            for metric in ("cider", "bleu4")
        ],
    ).to_yaml()


def _training_note(model: Entry, recipe: Recipe) -> str:
    if recipe.vlm:
        return f"an adapter tuned on {model.history['tuned_pairs']:,} of the pairs"
    return "a plug-in" if recipe.model else f"{model.cell['embedding']} embeddings"


def _plugin_note(recipe: Recipe, description: Description) -> str:
    parts = recipe.encoder, recipe.decoder, recipe.model, description.translator
    kinds = ", ".join(f"`{part.kind}`" for part in parts if part and part.is_plugin)
    return kinds and f"Add `--allow-plugins`: it needs the code of {kinds}, which is not here.\n"


def _fit_confidence(output: Path, model: Entry, split: str) -> str:
    """Fit and store the confidence, and say how well it ranks the captions of `split`."""
    calibration = Calibration(model)
    calibration.confidence.save(output)
    return calibration.summary(split)
