"""Take in the captions that version 0.2 kept in FILE.pending, a line of JSON for each."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from didascalia.collection.entry import Entry
from didascalia.collection.files import content_of
from didascalia.collection.record import Row
from didascalia.storage.files import check_format, damaged
from didascalia.storage.spreadsheets import CHECKED


def pending_changes(file: Path, rows: Sequence[Row]) -> Iterator[tuple[Row, str, Entry]]:
    """Each line's row, language and entry. Store one before asking for the next."""
    lines = content_of(file).split(b"\n")[:-1]  # a cut line was never confirmed
    by_name = {row.name: row for row in rows} if lines else {}
    for line in lines:
        try:
            check_format(file, stored := json.loads(line), 1)
            row = by_name.setdefault(stored["image"], Row(stored["image"]))
            language, before, old = stored["language"], stored["before"], stored["entry"]
            mark = CHECKED if old["checked"] else ""
            entry = Entry(old["text"], old["confidence"], mark, old["draft"] or "")
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(file, error) from None
        if (found := row.entries.get(language.lower(), entry)).text not in (before, entry.text):
            entry = found.warned(f"On the page it was: {entry.text}") if mark else found
        yield row, language, entry
    if content_of(file):
        file.write_bytes(b"")
