"""A paper's methods paragraph in LaTeX, made from what a study did."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from didascalia.data.translation.languages import language_name
from didascalia.evaluation.bootstrap import SAMPLES
from didascalia.evaluation.report.bibliography import cited
from didascalia.evaluation.report.entries import Entry, ReportInputs, unswept
from didascalia.evaluation.report.formats import listed
from didascalia.evaluation.report.latex import latex_text
from didascalia.evaluation.report.results import GROUP, Results
from didascalia.evaluation.report.tables import whose
from didascalia.net.chat import is_address

DECODERS = {
    "show-and-tell": r"an LSTM~\cite{vinyals2015show}",
    "attentive": r"an LSTM with attention~\cite{xu2015show}",
    "aligned": r"an LSTM with attention~\cite{xu2015show}",
}
OPTIMIZERS = {"sgd": "SGD", "adamw": r"AdamW~\cite{loshchilov2017decoupled}"}
METRICS = {
    "bleu4": r"BLEU-4~\cite{papineni2002bleu}",
    "meteor": r"METEOR 1.5 in English mode~\cite{denkowski2014meteor}",
    "rouge_l": r"ROUGE-L~\cite{lin2004rouge}",
    "cider": r"CIDEr-D~\cite{vedantam2015cider}",
}
BASELINES = {
    "fixed": "one fixed caption for all images",
    "nearest": "the caption of the nearest training image",
    "human": "one reference scored against the others",
    "pivot": "captioning in the source language and then translating",
}


def methods(inputs: ReportInputs, results: Results) -> str:
    """One paragraph, with a sentence on each line. `results` are the models'."""
    recipes: dict[str, list[Entry]] = {}
    for model in inputs.models:
        recipes.setdefault(unswept(model.cell["recipe"]), []).append(model)
    sentences = [*_data(inputs, results.on_own_split().scores)]
    for name, models in recipes.items():
        sentences += _Recipe(name, models, inputs.settings["recipes"]).sentences()
    sentences += [*_word_vectors(inputs), *_scoring(inputs, results.scores), *_baselines(inputs)]
    sentences.append(r"The experiments ran in didascalia~\cite{didascalia}")
    # Names of models do not hyphenate, so the lines need some slack.
    lines = [r"{\sloppy", *(f"{sentence}." for sentence in sentences), r"\par}", ""]
    return "\n".join(["% Its citations are in references.bib.", *lines])


def _data(inputs: ReportInputs, scores: pd.DataFrame) -> Iterator[str]:
    yield f"We train on {_credit(inputs.data)}"
    for language in inputs.languages:
        rows = scores[scores["language"] == language.code]
        settings = inputs.settings["languages"].get(language.code, {})
        pairs = listed([f"{count:,.0f}" for count in sorted(set(rows["pairs"]))], "or")
        origin = ""
        if existing := settings.get("existing"):
            origin = f", with captions from {_caption_set(existing)}"
        elif language.translator != "none":
            origin = f", with captions translated by {_model(language.translator)}"
        references, first = settings.get("references"), rows.iloc[0]
        yield (
            f"In {latex_text(language_name(language.code))} ({language.code}), a model learns from "
            f"{pairs} image--caption pairs{origin}, and is scored on {first['images']:,} "
            f"{inputs.split} images, whose references are "
            + latex_text(whose(first["human_references"]).replace("human", "human-made"))
            + (f" and come from {_caption_set(references)}" if references else "")
        )
    for other in inputs.test_sets:
        translators = [_model(name) for name in other.translators.values()]
        yield (
            rf"We also test on \emph{{{latex_text(other.name)}}}: {_credit(other.data)}"
            + (f", with references translated by {listed(translators)}" if translators else "")
        )


class _Recipe:
    """A recipe and its models. A swept setting has several values, given as `a or b`."""

    def __init__(self, name: str, models: list[Entry], recipes: dict[str, Any]) -> None:
        self.name, self.models = name, models
        self.variants = [recipes[model.cell["recipe"]] for model in models]

    def values(self, path: str) -> list[Any]:
        section, name = path.split(".")
        return [(variant.get(section) or {}).get(name) for variant in self.variants]

    def __getitem__(self, path: str) -> str:
        return _either(map(_value, self.values(path)))

    def is_on(self, path: str) -> bool:
        """Where a sweep turns it on and off, only the sweep's sentence tells of it."""
        return all(self.values(path))

    def sentences(self) -> Iterator[str]:
        subject = rf"The \emph{{{latex_text(self.name)}}} recipe"
        encoder = _either(
            _component(variant["encoder"]) or _model(model.encoder.removeprefix("features from "))
            for model, variant in zip(self.models, self.variants, strict=True)
        )
        if self.is_on("model.kind"):
            yield f"{subject} is {self._plugin('model')}"
        elif self.is_on("vlm.name"):
            yield from self._tuned(subject, encoder)
        else:
            yield from self._decoder(subject, encoder)
        swept = pd.DataFrame([model.swept for model in self.models])
        if sweeps := [
            f"{s} ({', '.join(values.dropna().unique())})" for s, values in swept.items()
        ]:
            yield f"We sweep its {latex_text(listed(sweeps))}, and report every value"

    def _plugin(self, section: str) -> str:
        names = dict.fromkeys(name for variant in self.variants for name in variant[section])
        merged = {name: self[f"{section}.{name}"] for name in names}
        return _plugin(merged.pop("kind"), merged)

    def _decoder(self, subject: str, encoder: str) -> Iterator[str]:
        kinds = self.values("decoder.kind")
        if set(kinds) <= set(DECODERS):
            decoder = _either(DECODERS[kind] for kind in kinds)
            decoder += f" of width {self['decoder.width']}, with dropout {self['decoder.dropout']}"
        else:
            decoder = f"the decoder {self._plugin('decoder')}"
        yield f"{subject} feeds frozen features from {encoder} to {decoder}"
        if any(uses := [model.history.get("word_vectors") for model in self.models]):
            where = "" if all(uses) else " in some of its models"
            yield f"It is given each word's vector in the encoder's text tower{where}"
        yield self._training("pairs")
        search = f"Captions come from beam search of width {self['search.beam']}"
        if self.is_on("search.constrained"):
            search += ", which may not repeat a content word or end on a function word"
        if self.is_on("search.consensus"):
            search += ", and are reranked by consensus with similar training images' captions"
        yield search

    def _tuned(self, subject: str, encoder: str) -> Iterator[str]:
        counts = sorted({model.history["tuned_pairs"] for model in self.models})
        yield (
            f"{subject} adapts {_either(map(_model, self.values('vlm.name')))} with "
            rf"LoRA~\cite{{hu2021lora}} of rank {self['vlm.rank']}, on "
            f"{_either(f'{count:,}' for count in counts)} of the pairs"
        )
        if self.is_on("vlm.neighbours"):
            yield (
                f"Its prompt holds captions of the {self['vlm.neighbours']} training images that "
                "are most similar to the image"
            )
        yield self._training("images")
        yield (
            f"Beam search of width {self['search.beam']} proposes captions, which are ranked by "
            f"their probability and their similarity to the image in {encoder}"
        )
        yield "The model without its adapter is asked whether the image shows each of the best two"
        if translators := dict.fromkeys(m.translator for m in self.models if m.translator):
            yield (
                "For other languages it is the English model, whose captions are translated by "
                + listed([*map(_model, translators)])
            )

    def _training(self, unit: str) -> str:
        epochs = sorted({len(model.history["losses"]) for model in self.models})
        span = f"{epochs[0]} to {epochs[-1]}" if epochs[1:] else epochs[0]
        schedules = {
            "cycle": "in one cycle of warm-up and decay",
            "steady": "keeping the epoch with the lowest dev loss",
        }
        return (
            f"It is trained with {_either(map(OPTIMIZERS.get, self.values('training.optimizer')))} "
            f"at a learning rate of {self['training.rate']}, in batches of "
            f"{self['training.batch_size']} {unit}, for {span} epoch{'s' * (epochs != [1])}, "
            + _either(map(schedules.get, self.values("training.schedule")))
        )


def _word_vectors(inputs: ReportInputs) -> Iterator[str]:
    codes = dict.fromkeys(model.cell["language"] for model in inputs.models if model.vectors)
    origins = []
    for code in codes:
        settings = inputs.settings["languages"].get(code, {})
        is_wikipedia = settings.get("text", {}).get("kind", "wikipedia") == "wikipedia"
        origins.append(
            "ready-made word vectors"
            if settings.get("vectors")
            else r"skip-gram vectors~\cite{mikolov2013efficient} of up to "
            f"{inputs.settings['skipgram']['words']:,} words of "
            + ("Wikipedia" if is_wikipedia else "unpaired text")
        )
    if origins:
        yield f"Models marked skip-gram start their word embeddings from {_either(origins)}"


def _scoring(inputs: ReportInputs, scores: pd.DataFrame) -> Iterator[str]:
    settings, taken = inputs.settings["score"], set(scores.dropna(axis=1, how="all"))
    coco = listed([text for name, text in METRICS.items() if name in taken])
    others = [r"chrF~\cite{popovic2015chrf}"] if "chrf" in taken else []
    others += filter(None, map(_component, settings.get("metrics", [])))
    if "similarity" in taken:
        others.append(f"the cosine of image and caption in {_model(settings['similarity'])}")
    yield (
        rf"We report {coco}, as in the COCO caption evaluation~\cite{{chen2015microsoft}}"
        + (f", and also {listed(others)}" if others else "")
    )
    if "ratings" in taken:
        yield (
            "A caption counts as right if it has the main subject and action, says nothing false "
            f"and makes sense ({_either(scores['ratings'].dropna())})"
        )
    seeds = sorted({rows["seed"].nunique() for _, rows in scores.groupby(GROUP)})
    if seeds == [1]:
        yield "Each model is trained with one seed"
    else:
        counts = _either(map(str, seeds))
        yield rf"Scores are means over {counts} seeds, $\pm$ their standard deviation"
    yield (
        rf"Intervals (95\%) and paired tests come from {SAMPLES:,} bootstrap samples of the "
        r"images~\cite{koehn2004statistical}"
    )
    if settings["quote_paper"]:
        yield r"Figures marked as quoted are from~\cite{masotti2017deep}"


def _baselines(inputs: ReportInputs) -> Iterator[str]:
    names = []
    for entry in inputs.entries:
        if entry.system == "draft":
            names.append(f"{_model(entry.encoder)} without training")
        elif entry.system in BASELINES and (entry.scores / inputs.split).exists():
            names.append(BASELINES[entry.system])
    yield f"The baselines are {listed([*dict.fromkeys(names)])}"


def _credit(data: str) -> str:
    return cited(data.replace("own photographs", "our own photographs"))


def _model(name: str) -> str:
    """Without a translator's languages, or a path or an address, which tell a reader nothing."""
    name = re.sub(r" \S+ to \S+$", "", name)
    if is_address(name):
        return f"{cited(name.partition('#')[2]) or 'a model'} on a server"
    return cited(PurePath(name).name if name.startswith(("/", ".")) else name)


def _caption_set(settings: str | dict[str, Any]) -> str:
    return cited(settings) if isinstance(settings, str) else "a file of our own"


def _component(settings: dict[str, Any]) -> str:
    """A plug-in with its settings, or nothing for what is built in."""
    if ":" not in settings.get("kind", ""):
        return ""
    values = {name: _value(value) for name, value in settings.items()}
    return _plugin(values.pop("kind"), values)


def _plugin(kind: str, settings: dict[str, str]) -> str:
    values = [f"{latex_text(name)} {value}" for name, value in settings.items() if value]
    return rf"\texttt{{{kind}}}" + (f" ({', '.join(values)})" if values else "")


def _value(value: Any) -> str:
    return "" if value is None else latex_text(str(value))


def _either(texts: Iterable[str | None]) -> str:
    return listed([*dict.fromkeys(filter(None, texts))], "or")
