"""A copy of a model's folder for other people, without the captions that it learnt from."""

import re
import shutil
from pathlib import Path

from didascalia.data.text.vocabulary import Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.models import confidence
from didascalia.models.confidence import Confidence
from didascalia.models.folder import (
    CAPTIONER,
    CARD,
    CONSTRAINTS,
    EXAMPLES,
    FAMILIAR,
    FORMAT,
    MODEL_FILES,
    NEIGHBOUR_CAPTIONS,
    PLUGIN_FILES,
)
from didascalia.models.search.consensus import Examples
from didascalia.models.search.constraints import Constraints
from didascalia.models.tensors import save_tensors
from didascalia.storage.files import atomic_folder, check_format, read_json, write_json, write_text

SHARED = [*MODEL_FILES, CAPTIONER, CARD, FAMILIAR, EXAMPLES, CONSTRAINTS, confidence.FILE]
WITHOUT_CAPTIONS = (
    "This copy holds no training captions, so it captions without consulting any. "
    "Its scores were measured with them, and may overstate it. "
)


def share(model: Path, target: Path, with_captions: bool) -> None:
    """Write the copy to the new folder `target`. Nothing else that lies in `model` goes along."""
    if not (path := model / CAPTIONER).is_file():
        raise DidascaliaError(f"There is no {path}. Name a folder like results/STUDY/models/en.")
    if target.exists():
        raise DidascaliaError(f"{target} exists already. Choose a new folder.")
    check_format(path, description := read_json(path), FORMAT)
    if description.get("model") and not with_captions:
        raise DidascaliaError(
            f"A plug-in saved {model / PLUGIN_FILES}, which may hold training captions. "
            "If you may share whatever is there, give --with-captions."
        )
    with atomic_folder(target) as copy:
        copy.mkdir(parents=True)
        for name in (name for name in SHARED if (model / name).exists()):
            shutil.copyfile(model / name, copy / name)
        if description.get("model"):
            shutil.copytree(model / PLUGIN_FILES, copy / PLUGIN_FILES)
        if not with_captions:
            _remove_captions(copy)


def _remove_captions(folder: Path) -> None:
    description = read_json(folder / CAPTIONER)
    if (examples := folder / EXAMPLES).exists():
        if description["search"].get("constrained"):
            constraints = Constraints.of(Examples.load(folder), Vocabulary.load(folder))
            save_tensors(folder / CONSTRAINTS, constraints._asdict())
        examples.unlink()
        description["search"]["consensus"] = False
        if fitted := Confidence.load(folder):  # one of whose signals is what consensus expected
            weights = fitted.weights._replace(agreement=0)._asdict()
            stored = read_json(folder / confidence.FILE)
            write_json(folder / confidence.FILE, stored | {"weights": weights})
    elif (neighbours := folder / NEIGHBOUR_CAPTIONS).exists():
        write_json(neighbours, [""] * len(read_json(neighbours)))
        description["vlm"]["neighbours"] = 0
    else:
        return
    write_json(folder / CAPTIONER, description | {"format": FORMAT})
    if (card := folder / CARD).exists():
        text = card.read_text("utf-8")
        write_text(card, re.sub(r"`\S+` holds (its )?training captions\. ", WITHOUT_CAPTIONS, text))
