"""A paper's methods paragraph in LaTeX, made from what a study did."""

from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import Any

import pandas as pd

from didascalia.data.translation.languages import language_name
from didascalia.evaluation.bootstrap import SAMPLES
from didascalia.models.kinds import kind_of
from didascalia.report.findings.entries import Origin, unswept
from didascalia.report.findings.results import Results
from didascalia.report.findings.study import Report
from didascalia.report.render.bibliography import Bibliography
from didascalia.report.render.formats import listed
from didascalia.report.render.labels import whose
from didascalia.report.render.latex import latex_text

METRICS = {
    "bleu4": ("BLEU-4", "papineni2002bleu"),
    "meteor": ("METEOR 1.5 in English mode", "denkowski2014meteor"),
    "rouge_l": ("ROUGE-L", "lin2004rouge"),
    "cider": ("CIDEr-D", "vedantam2015cider"),
}
BASELINES = {
    "fixed": "one fixed caption for all images",
    "nearest": "the caption of the nearest training image",
    "human": "one reference scored against the others",
    "pivot": "captioning in the source language and then translating",
}


def methods(report: Report, works: Bibliography) -> str:
    """One paragraph, with a sentence on each line. `works` is told what it cites."""
    scores = report.results.on_own_split().scores
    sentences = [*_data(report, scores, works)]
    if "paper" in {report.results.settings["recipes"][r].get("base") for r in scores["recipe"]}:
        authors = f"Masotti, Croce and Basili{works.cite('masotti2017deep')}"
        sentences.insert(0, f"Our experiment follows {authors}")
    for name, rows in scores.groupby(scores["recipe"].map(unswept), sort=False):
        sentences += _Recipe(name, rows, report, works).sentences()
    sentences += [*_word_vectors(report, scores, works), *_scoring(report.results, works)]
    baselines = (
        f"{works.model(row['encoder'])} without training"
        if row["system"] == "draft"
        else BASELINES.get(row["system"])
        for row in report.baselines.scores.to_dict("records")
    )
    sentences.append(f"The baselines are {listed([*dict.fromkeys(filter(None, baselines))])}")
    sentences.append(f"The experiments ran in didascalia{works.cite('didascalia')}")
    # Names of models do not hyphenate, so the lines need some slack.
    lines = [r"{\sloppy", *(f"{sentence}." for sentence in sentences), r"\par}", ""]
    return "\n".join(["% Its citations are in references.bib.", *lines])


def _data(report: Report, scores: pd.DataFrame, works: Bibliography) -> Iterator[str]:
    settings = report.results.settings

    def credit(text: str, *sources: dict[str, Any] | None) -> str:
        names = (each.get(key, "") for each in sources if each for key in ("kind", "split"))
        return latex_text(text) + works.works_on(*names)

    def caption_set(given: str | dict[str, Any]) -> str:
        return works.model(given if isinstance(given, str) else PurePath(given["file"]).name)

    yield f"We train on {credit(report.findings.data, settings['source'], settings['borrow'])}"
    for code, language in report.findings.languages.items():
        rows, own = scores[scores["language"] == code], settings["languages"].get(code, {})
        pairs = _either(f"{count:,.0f}" for count in sorted(set(rows["pairs"])))
        origin, references, first = "", own.get("references"), rows.iloc[0]
        made_by = latex_text(whose(first["human_references"], "human-made"))
        if existing := own.get("existing"):
            origin = f", with captions from {caption_set(existing)}"
        elif language.origin.model:
            origin = f", with captions translated by {_translator(language.origin, works)}"
        yield (
            f"In {latex_text(language_name(code))} ({code}), a model learns from {pairs} "
            f"image--caption pairs{origin}, and is scored on {first['images']:,} {first['split']} "
            f"images, whose references are {made_by}"
            + (f" and come from {caption_set(references)}" if references else "")
        )
    for other in report.findings.test_sets:
        translators = [works.model(origin.model) for origin in other.translators.values()]
        data = credit(other.data, settings["test_sets"][other.name])
        yield rf"We also test on \emph{{{latex_text(other.name)}}}: {data}" + (
            f", with references translated by {listed(translators)}" if translators else ""
        )


class _Recipe:
    """The `Phrases` with which a kind of model describes a recipe, from its models' `rows`."""

    def __init__(self, name: str, rows: pd.DataFrame, report: Report, works: Bibliography) -> None:
        self.rows, self.report, self.works = rows, report, works
        self.variants = [report.results.settings["recipes"][each] for each in rows["recipe"]]
        self.histories = [report.findings.histories[each] for each in rows["name"]]
        self.languages = [latex_text(language_name(code)) for code in rows["language"]]
        self.subject = rf"The \emph{{{latex_text(name)}}} recipe"

    def sentences(self) -> Iterator[str]:
        yield from kind_of(self.variants[0]).methods(self)
        translators = filter(None, map(self.report.findings.translators.get, self.rows["name"]))
        if names := [*{_translator(origin, self.works): None for origin in translators}]:
            yield (
                "In other languages, it sees none of their pairs: it is an English model, whose "
                f"captions are translated by {listed(names)}"
            )
        swept = self.rows[self.report.results.swept].dropna(axis=1, how="all")
        if sweeps := [f"{s} ({', '.join(v.dropna().unique())})" for s, v in swept.items()]:
            yield f"We sweep its {latex_text(listed(sweeps))}, and report every value"

    def values(self, setting: str) -> list[Any]:
        section, name = setting.split(".")
        return [variant.get(section, {}).get(name) for variant in self.variants]

    def __getitem__(self, setting: str) -> str:
        return _either(
            latex_text(str(value)) for value in self.values(setting) if value is not None
        )

    def either(self, texts: Iterable[str]) -> str:
        return _either(texts)

    def span(self, counts: Iterable[int]) -> str:
        first, *others = sorted(set(counts))
        return f"{first:,} to {others[-1]:,}" if others else f"{first:,}"

    def cite(self, key: str) -> str:
        return self.works.cite(key)

    def model(self, name: str) -> str:
        return self.works.model(name)

    def encoder(self) -> str:
        return _either(
            _plugin(each)
            or self.model(each.get("name") or each["file"])
            + " with random weights" * each.get("random_weights", 0)
            for each in (variant["encoder"] for variant in self.variants)
        )

    def plugin(self, section: str) -> str:
        return _either(_plugin(variant[section]) for variant in self.variants)

    def epochs(self) -> str:
        span = self.span(history["losses"] for history in self.histories)
        return f"{span} epoch{'s' * (span != '1')}"


def _word_vectors(report: Report, scores: pd.DataFrame, works: Bibliography) -> Iterator[str]:
    settings, histories = report.results.settings, report.findings.histories
    started, texts, origins = scores[scores["embedding"] == "skipgram"], [], []
    for code, name in zip(started["language"], started["name"], strict=True):
        own, words = settings["languages"].get(code, {}), histories[name].get("skipgram_words")
        is_wikipedia = own.get("text", {}).get("kind", "wikipedia") == "wikipedia"
        language = latex_text(language_name(code))
        text = language + (" Wikipedia" if is_wikipedia else " text")
        if own.get("vectors"):
            origins.append(f"ready-made {language} word vectors")
        else:
            texts.append(f"{words:,} words of {text}" if words else text)
    if texts:
        origins.append(f"skip-gram vectors{works.cite('mikolov2013efficient')} of {_either(texts)}")
    if origins:
        yield f"Models marked skip-gram start their word embeddings from {_either(origins)}"


def _scoring(results: Results, works: Bibliography) -> Iterator[str]:
    settings, taken = results.settings["score"], set(results.scores.dropna(axis=1, how="all"))
    coco = listed(
        [text + works.cite(key) for name, (text, key) in METRICS.items() if name in taken]
    )
    others = [f"chrF and chrF++{works.cite('popovic2015chrf')}"] if "chrf" in taken else []
    others += filter(None, map(_plugin, settings["metrics"]))
    if "similarity" in taken:
        others.append(f"the cosine of image and caption in {works.model(settings['similarity'])}")
    yield (
        f"We report {coco}, as in the COCO caption evaluation{works.cite('chen2015microsoft')}"
        + (f", and also {listed(others)}" if others else "")
    )
    if "signature" in taken:
        own = results.scores[results.scores["signature"].str.contains("tok:unicode", na=False)]
        if names := [*dict.fromkeys(map(language_name, own["language"]))]:
            yield (
                f"In {latex_text(listed(names))}, our own tokenizer replaces that evaluation's, "
                "and in a script without spaces each character counts as a word"
            )
    if "ratings" in taken:
        rated = results.scores.dropna(subset="ratings")
        counts = _either(f"{count:,.0f}" for count in sorted(rated["rated"]))
        yield (
            "A caption counts as right if it has the main subject and action, says nothing false "
            f"and makes sense ({_either(rated['ratings'])})"
        )
        yield (
            f"Shares of right captions are of {counts} images, with Wilson's interval and "
            "McNemar's exact test"
        )
    seeds = sorted({len(rows) for rows in results.groups()})
    if seeds == [1]:
        yield "Each model is trained with one seed"
    else:
        counts = _either(map(str, seeds))
        yield rf"Scores are means over {counts} seeds, $\pm$ their standard deviation"
    yield (
        rf"The metrics' intervals (95\%) and paired tests come from {SAMPLES:,} bootstrap samples "
        f"of the images{works.cite('koehn2004statistical')}"
    )
    if settings["quote_paper"]:
        yield f"Figures marked as quoted are from{works.cite('masotti2017deep')}"


def _translator(origin: Origin, works: Bibliography) -> str:
    pairs = origin.learnt_pairs()
    return works.model(origin.model) + (
        f" after adaptation to {pairs:,} human pairs" if pairs else ""
    )


def _plugin(settings: dict[str, Any]) -> str:
    """A plug-in with its settings, or nothing for what is built in."""
    if ":" not in settings["kind"]:
        return ""
    values = [f"{k} {value}" for k, value in settings.items() if k != "kind" and value is not None]
    return rf"\texttt{{{latex_text(settings['kind'])}}}" + (
        f" ({latex_text(', '.join(values))})" if values else ""
    )


def _either(texts: Iterable[str]) -> str:
    return listed([*dict.fromkeys(filter(None, texts))], "or")
