"""The review of translations as a spreadsheet, out and back.

An import must tell a person's edit from what was exported. So each export is remembered in the
project, where editing the sheet cannot reach it, and the sheet's last column names it.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from didascalia.collection.review.translations import TranslationReview
from didascalia.collection.sheets import SheetRow, read_sheet, write_sheet
from didascalia.data.readers.model import MAX_CAPTION, clean, without_html
from didascalia.data.reviews import follow_moves
from didascalia.data.text.tokens import tokenize
from didascalia.errors import DidascaliaError
from didascalia.storage.files import check_format, digest, read_json, write_json
from didascalia.storage.spreadsheets import is_error_value, is_ticked

COLUMNS = ("split", "image", "source", "translation", "ok", "sheet")
WIDTHS = (7, 30, 60, 60, 6, 24)
FORMAT = 1  # of a remembered export
SAMPLE, LEAST_SIMILARITY = 200, 0.5  # sentences in unrelated languages have about 0.35


def export_sheet(session: TranslationReview, path: Path) -> str:
    """Write a row for each translation, and return what to tell the user."""
    texts = [clean(session.text(n) or item.machine) for n, item in enumerate(session.items)]
    exported = {_row_id(key): _short(text) for key, text in zip(session.keys, texts, strict=True)}
    withdrawn = {_row_id(key): len(old) for key, old in session.decisions.withdrawn.items() if old}
    number = int(digest([exported, withdrawn] if withdrawn else exported), 16) % 10**9
    stored = {"format": FORMAT, "rows": exported, "withdrawn": withdrawn}
    write_json(_exports(session) / f"{number}.json", stored)
    rows: list[tuple[str, ...]] = [COLUMNS]
    for n, item in enumerate(session.items):
        ok, label = "x" if session.text(n) else "", f"{session.study} {session.language} {number}"
        rows.append((item.split, item.image, item.source, texts[n], ok, label))
    write_sheet(path, rows, WIDTHS)
    return f"Wrote {len(rows) - 1:,} rows to {path}. Correct `translation`, or put an x under `ok`."


def import_sheet(session: TranslationReview, path: Path, encoding: str | None = None) -> str:
    """All of the sheet's decisions are taken, or none."""
    notes: list[str] = []
    records, decided, left = read_sheet(path, COLUMNS[1:4], encoding, notes), {}, 0
    with session.lock():
        numbers = _match(session, path, records)
        _check_language(session, path, records, numbers)
        exports = {file.stem: _read_stored(file) for file in _exports(session).glob("*.json")}
        is_retranslated = _is_retranslated(session, records, numbers)
        taken = _taken_before(session, path, records)
        for (place, cells), number in zip(records, numbers, strict=True):
            text, current, row = cells["translation"], session.text(number), _sheet_row_id(cells)
            is_ok = is_ticked(cells.get("ok", ""), f"{path}, {place}")
            exported = _exported(session, number, cells, exports)
            if is_retranslated:
                exported = {_short(cells["exported"])}
            is_from_here = current is not None and taken.get(row) == _short(current)
            is_accepted = is_ok and (is_from_here or not current)
            is_untouched = _short(text) in exported and not is_accepted
            if text == current or is_untouched or (current and taken.get(row) == _short(text)):
                continue
            since = exports.get(_export_name(cells), {}).get("withdrawn", {}).get(row, 0)
            if text in session.decisions.withdrawn.get(session.keys[number], [])[since:]:
                left += 1
                continue
            if not 0 < len(text) <= MAX_CAPTION:
                raise _fault(path, place, f"write a text of 1 to {MAX_CAPTION:,} characters.")
            if is_error_value(text):
                raise _fault(path, place, f"{text} is an error value. Write the translation there.")
            if current and _short(current) not in exported and not is_from_here:
                hint = "Remove the row, or withdraw that decision on the page."
                raise _fault(path, place, f"since the export this became {current!r}. {hint}")
            decided[number], taken[row] = session.decision(number, text), _short(text)
        if notes:  # the encoding is a guess
            _check_letters(session, path, records, numbers)
        session.decisions.add(decided.values())
        if decided:
            write_json(_import_file(session, path, records), {"format": FORMAT, "rows": taken})
    if left:
        notes.append(f"{left:,} rows were withdrawn on the page since the export, and stay so.")
    return "\n".join([*notes, f"Added {len(decided):,} decisions to {session.path}."])


def _import_file(session: TranslationReview, path: Path, records: list[SheetRow]) -> Path:
    name = digest([path.name, sorted({_export_name(cells) for _, cells in records})])[:12]
    return _exports(session) / "imports" / f"{name}.json"


def _taken_before(
    session: TranslationReview, path: Path, records: list[SheetRow]
) -> dict[str, str]:
    """The digest of each text that an earlier import took from this sheet, by row.

    It is the same sheet if it has the same name, or still holds most of what was taken. Another
    person's copy of the export does neither, and so cannot overrule the first one's in silence.
    """
    texts = {_sheet_row_id(cells): _short(cells["translation"]) for _, cells in records}
    same_name, taken = _import_file(session, path, records), dict[str, str]()
    for file in sorted(same_name.parent.glob("*.json"), key=lambda file: file.stat().st_mtime_ns):
        rows = _read_stored(file)["rows"]
        if file == same_name or 2 * len(rows.items() & texts.items()) > len(rows):
            taken |= rows
    return taken


def _match(session: TranslationReview, path: Path, records: list[SheetRow]) -> list[int]:
    """Each row's item, whose photograph may have moved since the export."""
    numbers = {key: number for number, key in enumerate(session.keys)}
    keys = [(cells["image"], without_html(cells["source"])) for _, cells in records]
    moved = follow_moves(set(keys), numbers)
    for (place, _), key in zip(records, keys, strict=True):
        if moved.get(key, key) not in numbers:
            raise _fault(path, place, "no such image and source. Leave those columns as they were.")
    return [numbers[moved.get(key, key)] for key in keys]


def _check_language(
    session: TranslationReview, path: Path, records: list[SheetRow], numbers: list[int]
) -> None:
    """Go by the sheet's label or, where a row has none, by the translations that it holds."""
    ours, unlabelled = [session.study, session.language], []
    for (place, cells), number in zip(records, numbers, strict=True):
        if not (label := cells.get("sheet", "").split()[:2]):
            unlabelled.append((number, cells.get("exported") or cells["translation"]))
        elif label != ours:
            problem = f"the sheet is for `{' '.join(label)}`, and this is `{' '.join(ours)}`."
            raise _fault(path, place, f"{problem} Give its --study and --language.")
    sample, sums = unlabelled[:: len(unlabelled) // SAMPLE + 1], Counter[str]()
    for number, text in sample:
        sums.update(session.similarities(number, text))
    if sums[session.language] < max([LEAST_SIMILARITY * len(sample), *sums.values()]):
        raise DidascaliaError(
            f"{path} does not look like the {session.language} translations of {session.study}. "
            f"Give its --study and --language or, if it is theirs, write `{' '.join(ours)}` on "
            "every row under the heading `sheet`. Nothing was imported."
        )


def _check_letters(
    session: TranslationReview, path: Path, records: list[SheetRow], numbers: list[int]
) -> None:
    """A row that differs only beyond ASCII may show a wrong guess at the encoding, not an edit."""
    for (place, cells), number in zip(records, numbers, strict=True):
        text, known = cells["translation"], session.known_texts(number)
        if text not in known and _skeleton(text) in map(_skeleton, known):
            hint = "Save the sheet as CSV UTF-8 or xlsx, or give --encoding."
            raise _fault(path, place, f"its letters read as {text!r}. {hint}")


def _skeleton(text: str) -> str:
    return "".join(letter for letter in text if letter.isascii() and letter != "?")


def _is_retranslated(
    session: TranslationReview, records: list[SheetRow], numbers: list[int]
) -> bool:
    """Whether a sheet of format 1 holds another translator's sentences under `exported`.

    Those differ from today's in many ways. Replace All makes the same few changes in every row.
    """
    changes, differing = set(), 0
    for (_, cells), number in zip(records, numbers, strict=True):
        if cells.get("exported") and cells["exported"] not in session.known_texts(number):
            ours = set(tokenize(session.items[number].machine, session.language))
            changes.add(frozenset(ours ^ set(tokenize(cells["exported"], session.language))))
            differing += 1
    return differing > len(records) / 2 and len(changes) > max(1, differing / 2)


def _exported(
    session: TranslationReview,
    number: int,
    cells: dict[str, str],
    exports: dict[str, dict[str, Any]],
) -> set[str]:
    """The digests of what the row may have held when it was exported."""
    known, row = session.known_texts(number), _sheet_row_id(cells)
    if "exported" in cells:  # a sheet of format 1, whose column Replace All may have changed
        return {*map(_short, [cells["exported"]] if cells["exported"] in known else known)}
    name = _export_name(cells)
    likely = [exports[name]] if name in exports else exports.values()
    return {e["rows"][row] for e in likely if row in e["rows"]} or {*map(_short, known)}


def _export_name(cells: dict[str, str]) -> str:
    return cells.get("sheet", "").rpartition(" ")[2]


def _sheet_row_id(cells: dict[str, str]) -> str:
    return _row_id((cells["image"], cells["source"]))


def _exports(session: TranslationReview) -> Path:
    return session.path.with_name(f"{session.language}.exports")


def _read_stored(file: Path) -> dict[str, Any]:
    check_format(file, stored := read_json(file), FORMAT)
    return dict(stored)


def _row_id(key: tuple[str, str]) -> str:
    return digest(key)[:12]


def _short(text: str) -> str:
    return digest(clean(text))[:8]


def _fault(path: Path, place: str, problem: str) -> DidascaliaError:
    return DidascaliaError(f"{path}, {place}: {problem} Nothing was imported.")
