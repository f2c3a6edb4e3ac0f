"""What earlier versions left beside a table: a record in SQLite, and captions in FILE.pending."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from didascalia.collection.entry import Entry
from didascalia.data.journal import Journal
from didascalia.storage.files import check_format, content_of, damaged
from didascalia.storage.spreadsheets import CHECKED


def upgrade_record(journal: Journal) -> None:
    """Write a record of format 1 as the lines that add up to the same rows."""
    if not content_of(journal.path).startswith(b"SQLite format 3"):
        return
    try:
        with closing(sqlite3.connect(journal.path)) as database:
            lines = [*_as_lines(database)]
    except (sqlite3.DatabaseError, ValueError) as error:
        raise damaged(journal.path, error) from None
    journal.replace(lines)


def _as_lines(database: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    states, sidecars, table = defaultdict(list), defaultdict[int, dict[str, Any]](dict), {}
    for old, code, state in database.execute("SELECT * FROM history ORDER BY rowid"):
        states[old].append((code, json.loads(state)))
    for key, known in database.execute("SELECT * FROM sidecars"):
        sidecars[int(key.split()[0])][key.split()[1]] = json.loads(known)
    for number, (old, fields) in enumerate(database.execute("SELECT * FROM rows ORDER BY id")):
        name, picture, entries, drafts, _, run, seen = json.loads(fields)
        row = {"row": number, "image": name, "picture": picture}
        for captions in (states[old], entries.items()):
            yield row | {"deleted": True}  # the history may end in a row that a person deleted
            for code, state in captions:
                by_model = state[0] == drafts.get(code)
                yield row | {
                    "language": code,
                    "caption": Entry(*state)._asdict(),
                    "by_model": by_model,
                }
        table[number] = seen and [*seen[:2], entries if seen[2] is None else seen[2]]
        yield row | {"run": run, "sidecars": sidecars[old]}
    yield {"table": [], "but": table}


def pending_captions(file: Path) -> Iterator[tuple[str, str, str, Entry]]:
    """Each line that version 0.2 left: an image, a language, the text before, and the new entry."""
    for line in content_of(file).split(b"\n")[:-1]:  # a cut line was never confirmed
        try:
            check_format(file, stored := json.loads(line), 1)
            old = stored["entry"]
            entry = Entry(
                old["text"], old["confidence"], CHECKED * old["checked"], old["draft"] or ""
            )
            yield stored["image"], stored["language"], stored["before"], entry
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(file, error) from None
