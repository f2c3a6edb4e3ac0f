"""The works that a study should cite. references.bib, beside this file, has their entries."""

import re
from importlib.resources import files

from didascalia.evaluation.report.latex import latex_text

# As the built-in sources credit them.
CREDITS = {
    " (Hodosh, Young and Hockenmaier 2013)": "hodosh2013framing",
    " (Lin et al. 2014)": "lin2014microsoft",
    " (Elliott et al. 2016)": "elliott2016multi30k",
    " (Li, Lan, Dong and Liu 2016)": "li2016adding",
}
SPLITS = {"mscoco-it split": "masotti2017deep", "karpathy split": "karpathy2015deep"}
# By a pattern in the name of a model or of a set of captions.
WORKS = {
    r"^mscoco-it$": "masotti2017deep,scaiella2019large",
    r"^multi30k(-descriptions)?$": "elliott2016multi30k",
    r"^flickr8k-cn(-baidu|-google)?$": "li2016adding",
    r"^(timm|torchvision)/inception_v3": "szegedy2015rethinking",
    r"^timm/resnet\d+\b": "he2015deep",
    r"^timm/": "wightman2019timm",
    r"^facebook/dinov2-": "oquab2023dinov2",
    r"^google/siglip-": "zhai2023sigmoid",
    r"^google/siglip2-": "tschannen2025siglip",
    r"^HuggingFaceTB/SmolVLM": "marafioti2025smolvlm",
    r"^Apertium ": "forcada2011apertium",
    r"^(google-t5/)?t5-": "raffel2020exploring",
    r"^Helsinki-NLP/opus-mt-": "tiedemann2020opus",
    r"^facebook/nllb-": "nllb2022",
}


def cited(name: str) -> str:
    """A model's or a data set's name in LaTeX, with the works that we know for it."""
    text = latex_text(name)
    for credit, key in CREDITS.items():
        text = text.replace(credit, rf"~\cite{{{key}}}")
    for split, key in SPLITS.items():
        text = text.replace(split, rf"{split}~\cite{{{key}}}")
    keys = ",".join(key for pattern, key in WORKS.items() if re.search(pattern, name))
    return rf"{text}~\cite{{{keys}}}" if keys else text


def bibliography(latex: str) -> str:
    """The entries that `latex` cites."""
    keys = ",".join(re.findall(r"\\cite\{(.*?)\}", latex)).split(",")
    entries = files(__package__).joinpath("references.bib").read_text("utf-8").split("\n\n")
    return "\n".join(f"{e.strip()}\n" for e in entries if re.split("[{,]", e)[1] in keys)
