"""A copy of a model's folder for other people, without the captions that it learnt from."""

import re
import shutil
from pathlib import Path

from didascalia.data.translation.translators import adaptation_files
from didascalia.errors import DidascaliaError
from didascalia.models import confidence
from didascalia.models.folder import CAPTIONER, CARD, read_captioner
from didascalia.storage.files import atomic_folder, write_json, write_text

WITHOUT_CAPTIONS = (
    "This copy holds no training captions, so it captions without consulting any. "
    "Its scores were measured with them, and may overstate it. "
)


def share(model: Path, target: Path, with_captions: bool) -> None:
    """Write the copy to the new folder `target`. Nothing else that lies in `model` goes along."""
    kind, stored = read_captioner(model)
    if target.exists():
        raise DidascaliaError(f"{target} exists already. Choose a new folder.")
    files = [
        CAPTIONER,
        CARD,
        confidence.FILE,
        *kind.files(with_captions),
        *adaptation_files(with_captions),
    ]
    with atomic_folder(target) as copy:
        copy.mkdir(parents=True)
        for path in filter(Path.exists, map(model.joinpath, files)):
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy / path.name)
        if not with_captions and kind.forget_captions(copy, stored):
            write_json(copy / CAPTIONER, stored)
            if (card := copy / CARD).exists():
                warning = r"(`\S+` holds (its )?training captions\. )+"
                write_text(card, re.sub(warning, WITHOUT_CAPTIONS, card.read_text("utf-8")))
