"""Work out the checks that a review sheet lacks, as those of versions before 0.4 do.

Format 1 has a column `exported`. Format 2 has a number under `sheet`, and notes in the project.
"""

from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from didascalia.collection.review.translations import TranslationReview
from didascalia.collection.sheets import DECIDED, LABEL, Sheet, check_of
from didascalia.data.readers.model import clean
from didascalia.data.readers.row_checks import CheckedRow, refuse_strays
from didascalia.data.text.language import wrong_language
from didascalia.data.text.tokens import tokenize
from didascalia.errors import DidascaliaError
from didascalia.storage.files import check_format, digest, read_json

SAMPLE, LEAST_SIMILARITY = 200, 0.5  # sentences in unrelated languages have about 0.35


def with_checks(session: TranslationReview, sheet: Sheet, numbers: list[int]) -> list[CheckedRow]:
    """The sheet's rows, each with a check."""
    rows = [*zip(sheet.rows, numbers, strict=True)]
    if all(row.check for row in sheet.rows):
        return sheet.rows
    _check_language(session, sheet, [(row, n) for row, n in rows if not row.cells.get(LABEL)])
    folder = session.path.with_name(f"{session.language}.exports")
    exports = {file.stem: _notes(file) for file in folder.glob("*.json")}
    taken, is_retranslated = _taken_before(folder, sheet), _is_retranslated(session, rows)

    def check(row: CheckedRow, number: int) -> str:
        history, cells = session.reviews.history.get(session.keys[number], []), row.cells
        decided, now = [line.value() for line in history], session.text(number)
        known = [session.items[number].machine, *(line.machine for line in history), *decided]
        texts = {_short(text): clean(text) for text in (cells["translation"], *known) if text}
        notes = exports.get(cells.get(LABEL, "").rpartition(" ")[2], {})
        exported = cells.get("exported") or texts.get(notes.get("rows", {}).get(_id(row)))
        if not exported or not (notes or is_retranslated or exported in known):  # Replace All
            text = cells["translation"]
            exported = text if text in known else session.items[number].machine
        withdrawals = decided.count(None) - notes.get("withdrawn", {}).get(_id(row), 0)
        was_decided = exported in decided and (now or withdrawals)
        base = texts.get(taken.get(_id(row), "")) or (exported if was_decided else None)
        return check_of({"translation": exported, DECIDED: str(base)})

    checked = [row._replace(check=row.check or check(row, number)) for row, number in rows]
    if not any("rowcheck" in row.cells for row in checked):  # an empty one says that all is well
        refuse_strays(sheet.path, checked)
    return checked


def _taken_before(folder: Path, sheet: Sheet) -> dict[str, str]:
    """What imports took from a sheet of this name, or from one that it still holds most of."""
    labels = sorted({row.cells.get(LABEL, "").rpartition(" ")[2] for row in sheet.rows})
    texts = {_id(row): _short(row.cells["translation"]) for row in sheet.rows}
    taken: dict[str, str] = {}
    for file in sorted(folder.glob("imports/*.json"), key=lambda file: file.stat().st_mtime_ns):
        rows, is_named = _notes(file)["rows"], file.stem == digest([sheet.path.name, labels])[:12]
        if is_named or 2 * len(rows.items() & texts.items()) > len(rows):
            taken |= rows
    return taken


def _check_language(session: TranslationReview, sheet: Sheet, rows: list[Any]) -> None:
    """Rows that do not name their study and language must resemble its translations."""
    rows = rows[:: len(rows) // SAMPLE + 1]
    texts = [row.cells.get("exported") or row.cells["translation"] for row, _ in rows]
    ours = (session.text(number) or session.items[number].machine for _, number in rows)
    alike = sum(
        SequenceMatcher(None, *pair, False).ratio() for pair in zip(ours, texts, strict=True)
    )
    if alike < LEAST_SIMILARITY * len(rows) or wrong_language(texts, session.language):
        raise DidascaliaError(
            f"{sheet.path} does not look like the {session.language} translations of "
            f"{session.study}. Give its --study and --language or, if it is theirs, write "
            f"`{session.study} {session.language}` on every row under the heading `{LABEL}`."
        )


def _is_retranslated(session: TranslationReview, rows: list[tuple[CheckedRow, int]]) -> bool:
    """Whether `exported` holds another translator's sentences.

    Those differ from today's in many ways. Replace All makes the same few changes in every row.
    """
    pairs = ((row.cells.get("exported", ""), session.items[number].machine) for row, number in rows)
    words = ([set(tokenize(text, session.language)) for text in pair] for pair in pairs if pair[0])
    changes = [frozenset(theirs ^ ours) for theirs, ours in words if theirs != ours]
    return len(changes) > len(rows) / 2 and len({*changes}) > max(1, len(changes) / 2)


def _notes(file: Path) -> dict[str, Any]:
    check_format(file, notes := read_json(file), 1)
    return dict(notes)


def _id(row: CheckedRow) -> str:
    return digest((row.cells["image"], row.cells["source"]))[:12]


def _short(text: str) -> str:
    return digest(clean(text))[:8]
