"""The card of a kept model, as the Hugging Face Hub reads one."""

from huggingface_hub import EvalResult, ModelCardData

from didascalia.data.text.letters import base_language
from didascalia.models.kinds import kind_of
from didascalia.report.findings.entries import Origin
from didascalia.report.findings.kept import Kept
from didascalia.report.findings.study import Report
from didascalia.report.render.formats import markdown_prose, markdown_text
from didascalia.report.render.labels import encoder_caveat, overlap_warning
from didascalia.report.render.verdict import chosen_by, stored_recipe, verdict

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
| Chosen | {chosen} |

It repeats the biases of its training captions{mistakes}, and is often
wrong, above all on other kinds of scene. Check its captions before anyone relies on them.
{examples}The terms of the training data and of the pretrained models apply to it.{terms}{caveat}
{overlap}"""
NEEDS_PLUGINS = "Add `--allow-plugins`: it needs the code of {}, which is not here.\n"
FRAMING = {True: ", with its centre crop", False: ", of the whole picture", None: ""}


def card(report: Report, kept: Kept) -> str:
    """The text of its README.md."""
    findings, recipe = report.findings, stored_recipe(report, kept)
    language, history = findings.languages[kept.cell["language"]], findings.histories[kept.name]
    translator = kept.translator or language.origin
    origins = filter(None, [language.origin, language.from_english, kept.translator])
    terms = {f"Translated by {each.name} ({each.terms})." for each in origins if each.terms}
    kinds = [*kept.plugins, kept.translator.plugin if kept.translator else ""]
    plugins = ", ".join(f"`{kind}`" for kind in kinds if kind)
    split = report.results.settings["score"]["split"]
    texts = {
        "metadata": _hub_metadata(kept, findings.data),
        "verdict": markdown_prose(verdict(report, kept)),
        "plugins": NEEDS_PLUGINS.format(plugins) if plugins else "",
        "data": markdown_text(findings.data),
        "translator": markdown_text(translator.label()),
        "trained": kind_of(recipe).summary(kept.cell, history),
        "encoder": markdown_text(" and ".join(kept.networks)),
        "framing": FRAMING[recipe["encoder"].get("crop")],
        "confidence": markdown_text(_confidence(kept, split)),
        "chosen": _chosen(kept),
        "mistakes": " and the mistakes of its translator" * (translator != Origin()),
        "examples": "".join(f"`{name}` holds training captions. " for name in kept.caption_files),
        "terms": "".join(f" {markdown_text(sentence)}" for sentence in sorted(terms)),
        "caveat": encoder_caveat(kept.networks),
        "overlap": overlap_warning(findings.overlap),
    }
    return CARD_TEXT.format_map(kept.cell | history | kept.dev | texts)


def _hub_metadata(kept: Kept, data: str) -> str:
    """The YAML by which the Hub files a model. It has no licence: that is its owner's to choose."""
    return ModelCardData(
        model_name=kept.name,
        language=base_language(kept.cell["language"]),
        library_name="didascalia",
        pipeline_tag="image-to-text",
        tags=["image-captioning"],
        base_model=kept.base_model,
        base_model_relation=kept.base_model and "adapter",  # the base stays frozen
        eval_results=[
            EvalResult(
                "image-to-text", "custom", data, name, round(kept.dev[name], 1), dataset_split="dev"
            )
            for name in ("cider", "bleu4")
        ],
    ).to_yaml()


def _chosen(kept: Kept) -> str:
    if (models := kept.rivals["models"]) == 1:
        return "as the only model"
    return f"among {models} models {chosen_by(kept.reason)}; so the dev scores flatter it"


def _confidence(kept: Kept, split: str) -> str:
    """What it was fitted to, and how well it ranks the captions of `split`."""
    if not kept.calibration:
        return "none"
    (ratings, correlation), rated = kept.calibration, kept.rated
    basis = f"fitted to {ratings:,} dev ratings" if ratings else "set on dev, without ratings"
    if rated and rated.surer:
        right, half = rated.surer
        return (
            f"{basis}; on {split}, {right:,} of the surer {half:,} captions are right, and "
            f"{rated.right - right:,} of the others ({rated.raters})"
        )
    if correlation is None:
        return f"{basis}, and not checked"
    return f"{basis}; rank correlation {correlation:.2f} with CIDEr on {split}"
