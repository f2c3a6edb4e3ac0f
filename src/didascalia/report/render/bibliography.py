"""The works that a study should cite. references.bib, beside this file, has their entries."""

import re
from importlib.resources import files
from pathlib import PurePath

from didascalia.net.resources import is_address
from didascalia.report.render.latex import latex_text

# By a pattern in the name of a model, a set of captions, a source or its split.
WORKS = {
    r"^coco$": "lin2014microsoft",
    r"^xm3600$": "thapliyal2022crossmodal",
    r"^karpathy$": "karpathy2015deep",
    r"^mscoco-it$": "masotti2017deep,scaiella2019large",
    r"^multi30k(-descriptions)?$": "elliott2016multi30k",
    r"^flickr8k-cn(-baidu|-google)?$": "li2016adding",
    r"^(flickr8k|multi30k)": "hodosh2013framing",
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


class Bibliography:
    """The works that a text has cited so far."""

    def __init__(self) -> None:
        self.keys: set[str] = set()

    def cite(self, *keys: str) -> str:
        """A citation in LaTeX, or nothing for no `keys`."""
        self.keys.update(keys)
        return rf"~\cite{{{','.join(keys)}}}" if keys else ""

    def works_on(self, *names: str) -> str:
        """A citation of the works that we know for these models or data sets."""
        found = (
            keys for name in names for pattern, keys in WORKS.items() if re.search(pattern, name)
        )
        return self.cite(*dict.fromkeys(key for keys in found for key in keys.split(",")))

    def model(self, name: str) -> str:
        """Its name and citation, without a path or an address, which tell a reader nothing."""
        if is_address(name):
            return f"{self.model(name.partition('#')[2]) or 'a model'} on a server"
        name = PurePath(name).name if name.startswith(("/", ".")) else name
        return latex_text(name) + self.works_on(name)

    def bibtex(self) -> str:
        """The BibTeX entries of the works cited."""
        entries = files(__package__).joinpath("references.bib").read_text("utf-8").split("\n\n")
        return "\n".join(f"{e.strip()}\n" for e in entries if re.split("[{,]", e)[1] in self.keys)
