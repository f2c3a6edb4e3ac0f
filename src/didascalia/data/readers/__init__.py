"""Read a user's captions, in any usual format and as people really save it."""

from pathlib import Path

from didascalia.data.readers.decoding import read_text
from didascalia.data.readers.delimited import read_delimited
from didascalia.data.readers.folder import add_parts, metadata_files, read_sidecars
from didascalia.data.readers.json_files import read_json_captions
from didascalia.data.readers.model import Layout, Reading
from didascalia.data.readers.records import read_parquet
from didascalia.data.readers.row_checks import refuse_strays
from didascalia.data.readers.workbook import is_workbook, read_workbook
from didascalia.errors import DidascaliaError, some
from didascalia.storage.files import pending_file


def read_pairs(path: Path, layout: Layout | None = None, language: str | None = None) -> Reading:
    """The image-caption pairs in `path`. In a file of several languages, `language` picks one."""
    reading = Reading(path, layout or Layout(), language)
    if not path.exists():
        raise DidascaliaError(f"{path} does not exist. Check its name.")
    if path.is_dir():
        if files := metadata_files(path):
            add_parts(reading, [read_pairs(file, layout, language) for file in files])
        else:
            read_sidecars(reading)
    elif path.name.lower().endswith((".tar", ".tar.gz", ".tgz")):
        raise DidascaliaError(f"{path} is an archive. Unpack it (`tar xf`), and name the folder.")
    elif is_workbook(path):
        read_workbook(reading)
    elif path.suffix.lower() == ".parquet":
        read_parquet(reading)
    else:
        text, encoding = read_text(path, reading.layout.encoding, reading.notes)
        is_json = text.lstrip()[:1] in ("{", "[") or ".json" in "".join(path.suffixes).lower()
        (read_json_captions if is_json else read_delimited)(reading, text)
        reading.description += f", {encoding}"
    refuse_strays(path, reading.checked_rows)
    remarks = {
        "rows whose photograph has changed since they were written are left out": reading.replaced,
        "rows without an image are left out": reading.imageless,
        "error values such as #VALUE! are no captions, and are left out": reading.errors,
        "HTML such as &amp; and <br> is read as a browser shows it": reading.marked_up,
    }
    reading.notes += [f"{path}: {what}: {some(at)}" for what, at in remarks.items() if at]
    if pending_file(path).exists():
        reading.notes.append(
            f"{path} lacks its latest captions, says {pending_file(path)}. To bring them in, "
            "stop the `caption` or `review` that writes it, or run it again if it was killed."
        )
    if not reading.pairs:
        raise DidascaliaError(f"{path} holds no captions. Each row needs an image and a caption.")
    return reading
