"""The review of a study's translations."""

import csv
import functools
import io
import json
import shutil
import subprocess
import threading
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import requests

from didascalia import DidascaliaError
from didascalia.collection.page.loopback import open_server
from didascalia.collection.page.server import create_app
from didascalia.collection.review.translations import TranslationReview
from didascalia.data.reviews import Review, Reviews
from didascalia.data.sources import Own
from didascalia.pipeline import listing
from support.pages import enter, expect, free_port, serve
from support.projects import own_data, rules

outputs_once = functools.cache(listing.list_outputs)
EDIT = "=Un'auto <b>è</b> qui"


@pytest.fixture(autouse=True)
def _ask_the_workflow_once(monkeypatch):
    """Every copy of the project has the same outputs, and each question starts Snakemake."""
    monkeypatch.setattr(listing, "list_outputs", lambda study=None: outputs_once())


def decided():
    return [each.text for each in Reviews("tiny", "it").standing().values()]


def new_session():
    outputs = listing.list_outputs()
    return TranslationReview(None, None, outputs.translations, outputs.translators)


@pytest.fixture
def address(project):
    server = open_server(create_app(new_session()), 0, "secret")
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.port}/secret"
    server.shutdown()


def read_sheet(name):
    return list(csv.reader(io.StringIO(Path(name).read_text("utf-8-sig"))))


def write_sheet(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def as_format_1(rows):
    """A sheet as the first release exported it."""
    return [[*rows[0][:5], "exported"], *([*row[:5], row[3]] for row in rows[1:])]


def test_an_edit_survives_a_killed_server_and_two_tabs_lose_none(project, browser):
    port = free_port()
    command = f"didascalia review --port {port}"
    server, (one, two) = serve(project, command), (browser.new_page() for _ in range(2))
    try:
        for tab in (one, two):
            tab.goto(server.address)
            expect(tab.locator("#progress")).to_contain_text("test 0 of 36")
        expect(one.locator("#photograph")).to_have_js_property("naturalWidth", 224)
        enter(one, EDIT, "test 1 of 36")
        enter(two, "Altro", EDIT, "#message")
        expect(two.locator("#text")).to_have_value("Altro")
        assert decided() == [EDIT]
        two.keyboard.press("Escape")
        expect(two.locator("#text")).to_have_value(EDIT)

        server.kill()
        server.communicate()
        enter(one, "Secondo", "not running", "#message")
        server = serve(project, command)
        enter(one, None, "Open the address that the command printed", "#message")
        expect(one.locator("#text")).to_have_value("Secondo")
        one.goto(server.address)
        enter(one, "Secondo", "test 2 of 36")
        two.goto(server.address)
        enter(two, "Terzo", "test 3 of 36")
        one.goto(server.address)
        for text in ("Terzo", "Secondo", EDIT):
            expect(one.locator("#progress")).to_contain_text("test 3 of 36")
            expect(one.locator("#text")).to_be_editable()
            one.keyboard.press("PageUp")
            expect(one.locator("#text")).to_have_value(text)
    finally:
        server.kill()
        server.communicate()


def test_a_server_killed_amid_saves_has_lost_none_that_it_confirmed(project):
    port, confirmed = free_port(), []
    server = serve(project, f"didascalia review --port {port}")
    address = server.address.rstrip("/")
    item, seen = requests.get(f"{address}/items/0").json(), None
    with server, pytest.raises(requests.RequestException):
        while True:
            text = f"Frase {len(confirmed)}"
            assert requests.post(
                f"{address}/decisions", json=item | {"text": text, "seen": seen}
            ).ok
            confirmed.append(seen := text)
            if len(confirmed) == 20:
                threading.Timer(0.05, server.kill).start()
    assert {line.text for line in Reviews("tiny", "it").lines} >= set(confirmed)


@pytest.mark.parametrize("command", ["review", "rate --language it"])
def test_another_user_of_the_machine_gets_nothing_from_the_port(project, command):
    with serve(project, f"didascalia {command} --port 0") as server:
        try:
            port, secret = server.address.rstrip("/").rsplit("/", 1)
            assert len(secret) >= 32
            assert requests.get(server.address).ok
            for path in ("", "page.js", "items/0", "captions", "images/0", f"{secret[:-1]}/"):
                assert requests.get(f"{port}/{path}").status_code == 403
            assert requests.post(f"{port}/decisions", json={}).status_code == 403
        finally:
            server.kill()


def test_a_sheet_with_an_error_value_imports_nothing(project, didascalia):
    didascalia("review", "--export", "sheet.csv")
    rows = read_sheet("sheet.csv")
    rows[1][3], rows[2][3] = "Una stella.", "#VALUE!"
    write_sheet("sheet.csv", rows)
    status, _, error = didascalia("review", "--import", "sheet.csv")
    assert (status, decided()) == (1, [])
    assert "line 3: #VALUE! is an error value" in error


def test_the_page_finds_filters_withdraws_and_keeps_its_place_on_a_phone(address, browser):
    tab = browser.new_page(viewport={"width": 375, "height": 667}, has_touch=True, is_mobile=True)
    tab.clock.install()
    tab.goto(f"{address}/")
    place = tab.locator("#place")

    def use(action, then):
        expect(tab.locator("#text")).to_be_editable()
        action()
        expect(place).to_contain_text(then)

    def ask(field, text):
        tab.fill(field, text)
        tab.press(field, "Enter")

    use(lambda: tab.select_option("#split", "dev"), "37 of")
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 60)
    use(lambda: tab.tap("#save"), "38 of")
    use(lambda: tab.tap("#save"), "38 of")  # a double tap accepts nothing unseen
    tab.clock.run_for(1000)
    tab.fill("#text", "Una zebra")
    use(lambda: tab.tap("#save"), "39 of")
    assert len(decided()) == 2

    use(lambda: tab.select_option("#show", "corrected"), "38 of")
    use(lambda: tab.select_option("#show", "accepted"), "37 of")
    use(lambda: ask("#number", "5"), "5 of")
    use(tab.reload, "5 of")
    expect(tab.locator("#show")).to_have_value("accepted")
    use(lambda: tab.select_option("#show", "all"), "37 of")
    use(lambda: ask("#find", "ZEBRA"), "38 of")
    use(lambda: tab.tap("#withdraw"), "open")
    assert len(decided()) == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375


def test_only_the_page_itself_may_write_and_only_images_are_served(address):
    decision = requests.get(f"{address}/items/0").json() | {"text": "Mio", "seen": None}
    for headers in (
        {"Origin": "http://example.org"},
        {"Host": "example.org"},
        {"Content-Type": "text/plain"},
    ):
        assert (
            requests.post(f"{address}/decisions", json=decision, headers=headers).status_code == 403
        )
    for wrong in (
        {"text": " "},
        {"number": "0"},
        {"mark": "unusable"},
    ):
        assert requests.post(f"{address}/decisions", json=decision | wrong).status_code == 400
    assert not decided()
    assert requests.get(f"{address}/images/0", headers={"Host": "example.org"}).status_code == 403
    for path in ("params.yaml", "images/..%2Fparams.yaml", "images/test-00000.png", "server.py"):
        assert requests.get(f"{address}/{path}").status_code == 404
    assert requests.post(f"{address}/decisions", json=decision).ok
    assert decided() == ["Mio"]


def test_a_workbook_goes_out_and_comes_back_and_only_re_scores(project, didascalia):
    didascalia("review", "--export", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    for row in range(2, 38):
        book.active.cell(row, 5, "X")
    book.active["D2"], book.active["D2"].data_type = EDIT, "s"
    book.save("out.xlsx")
    assert "Added 36 decisions" in didascalia("review", "--import", "out.xlsx")[1]
    assert "Added 0 decisions" in didascalia("review", "--import", "out.xlsx")[1]
    assert "exists" in didascalia("review", "--export", "out.xlsx")[2]
    didascalia("review", "--export", "again.xlsx")
    cell = openpyxl.load_workbook("again.xlsx").active["D2"]
    assert (cell.value, cell.data_type) == (EDIT, "s")

    assert rules(project.computed()) == {
        "choose_references",
        "corpus_statistics",
        "score_baseline",
        "score_system",
        "keep_model",
        "write_findings",
    }
    assert pd.read_csv(project.scores)["human_references"].tolist() == [0, 100]
    assert "it,test,validated,12,36" in (project.scores.parent / "tables/corpus.csv").read_text()


def test_an_old_sheet_saved_by_excel_never_overwrites_a_later_decision(project, didascalia):
    didascalia("review", "--export", "out.csv")
    rows, session = read_sheet("out.csv"), new_session()
    session.decide(0, "Dalla pagina", None)

    def send_back(row, text):
        rows[row][3] = text
        with Path("back.csv").open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["Revisione"], *rows])
        return didascalia("review", "--import", "back.csv")

    assert send_back(2, f"'{EDIT}")[0] == 0
    assert "line 3: since the export this became 'Dalla pagina'" in send_back(1, "Dal foglio")[2]
    assert decided() == ["Dalla pagina", EDIT]


@pytest.mark.parametrize("form", ["whole", "without its last columns", "format 1"])
def test_replace_all_in_a_sheet_is_a_correction_of_just_those_rows(project, didascalia, form):
    didascalia("review", "--export", "out.csv")
    rows = as_format_1(read_sheet("out.csv")) if form == "format 1" else read_sheet("out.csv")
    new_session().decide(0, "Dalla pagina", None)
    replaced = [[cell.replace("sfondo", "campo") for cell in row] for row in rows[2:]]
    edits = [new[3] for new, old in zip(replaced, rows[2:], strict=True) if new != old]
    width = 5 if form == "without its last columns" else 7
    write_sheet("back.csv", [row[:width] for row in [*rows[:2], *replaced]])
    assert didascalia("review", "--import", "back.csv")[0] == 0
    assert decided() == ["Dalla pagina", *edits]
    assert len(edits) > 10


def test_a_sheet_is_imported_again_after_more_edits_and_restores_no_withdrawal(project, didascalia):
    session = new_session()
    session.decide(3, session.items[3].machine, None)
    didascalia("review", "--export", "out.csv")
    rows, theirs = read_sheet("out.csv"), read_sheet("out.csv")

    def send_back(name, **texts):
        for row, text in texts.items():
            rows[int(row[1:]) + 1][3] = text
        write_sheet(name, rows)
        return "".join(didascalia("review", "--import", name)[1:])

    assert "Added 3" in send_back("out.csv", n0="Uno", n1="Due", n2="Tre")
    session.decide(1, None, "Due"), session.decide(3, None, session.items[3].machine)
    assert "2 rows were withdrawn" in send_back("out.csv", n0="Uno bis")
    assert "Added 1" in send_back("renamed.csv", n2="Tre bis")
    assert decided() == ["Uno bis", "Tre bis"]
    theirs[1][3] = "Di un altro"
    write_sheet("theirs.csv", theirs)
    assert "this became 'Uno bis'" in didascalia("review", "--import", "theirs.csv")[2]


def test_a_sheet_of_format_1_from_another_translator_gives_only_its_edits(project, didascalia):
    didascalia("review", "--export", "out.csv")
    rows = read_sheet("out.csv")
    for number, row in enumerate(rows[1:]):
        row[3] += f" n{number}"
    rows = as_format_1(rows)
    rows[1][3] = EDIT
    write_sheet("back.csv", rows)
    assert didascalia("review", "--import", "back.csv")[0] == 0
    assert decided() == [EDIT]


def test_a_sheet_in_another_language_is_refused(project, didascalia):
    didascalia("review", "--export", "it.csv")
    rows = read_sheet("it.csv")
    write_sheet("labelled.csv", [rows[0], *([*row[:5], "tiny de 1", row[6]] for row in rows[1:])])
    assert "is for `tiny de`" in didascalia("review", "--import", "labelled.csv")[2]
    german = "Ein roter Kreis auf weißem Grund."
    write_sheet("old.csv", as_format_1([rows[0], *([*row[:3], german, "x"] for row in rows[1:])]))
    assert (
        "does not look like the it translations" in didascalia("review", "--import", "old.csv")[2]
    )


def decision(image, source, text, **others):
    given = {"split": "train", "machine": "Macchina", "translator": "first"} | others
    return Review(image=image, source=source, text=text, **given)


def test_an_accepted_caption_retrains_nothing_but_outlives_its_translator():
    decisions = Reviews("tiny", "it")
    decisions.add([decision("a.png", "A", "Macchina"), decision("b.png", "B", "Mia")])
    assert decisions.training_corrections("first") == [("b.png", "B", "Mia")]
    assert ("a.png", "A", "Macchina") in decisions.training_corrections("second")


def test_decisions_follow_a_moved_photograph_only_where_that_is_certain():
    source = Own(**own_data(Path("photos"), 10))
    sentences = dict(line.split(",", 1) for line in Path("captions.csv").read_text().splitlines())
    decisions = Reviews("tiny", "it")
    decisions.add(decision(n, sentences[n], n, split="dev") for n in ("0.png", "1.png"))
    for name, folders in {"0.png": ["old"], "1.png": ["old", "new"]}.items():
        for folder in folders:
            Path("photos", folder).mkdir(exist_ok=True)
            shutil.copy(f"photos/{name}", f"photos/{folder}")
            sentences[f"{folder}/{name}"] = sentences[name]
        Path("photos", name).unlink()
        del sentences[name]
    Path("photos/new/1.png").write_bytes(Path("photos/old/1.png").read_bytes() + b"another")
    Path("captions.csv").write_text("".join(f"{n},{text}\n" for n, text in sentences.items()))

    followed = Reviews("tiny", "it", source)
    assert [image for image, *_ in followed.validated()] == ["1.png", "old/0.png"]
    (note,) = followed.notes()
    assert "1 decisions" in note
    assert "(1.png)" in note


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_decision_is_added_to_a_file_that_an_editor_has_saved(saved_as):
    Path("reviews/tiny").mkdir(parents=True)
    Path("reviews/tiny/it.jsonl").write_text(decision("a", "A", "È").model_dump_json(), saved_as)
    decisions = Reviews("tiny", "it")
    for name in "bc":
        decisions.add([decision(name, "B", name)])
    assert decided() == ["È", "b", "c"]


def test_a_line_that_a_kill_cut_short_hides_no_other(caplog):
    Reviews("tiny", "it").add([decision("a", "A", "È")])
    with Path("reviews/tiny/it.jsonl").open("ab") as file:
        file.write('{"format": 3, "image": "è'.encode()[:-1])
    Reviews("tiny", "it").add([decision("b", "B", "b")])
    assert decided() == ["È", "b"]
    assert "cut short" in caplog.text


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_git_merges_two_peoples_decisions(didascalia):
    def git(*arguments):
        who = "-c", "user.name=reviewer", "-c", "user.email=reviewer@example.org"
        subprocess.run(["git", *who, *arguments], check=True, capture_output=True)

    didascalia("init", ".")
    for branch, start in (("first", []), ("one", ["first"]), ("other", ["first"])):
        git("checkout", "-b", branch, *start)
        Reviews("tiny", "it").add([decision(branch, "A", branch)])
        git("add", "."), git("commit", "-m", branch)
    git("merge", "one")
    assert sorted(decided()) == ["first", "one", "other"]


@pytest.mark.parametrize(
    "line", ["<<<<<<< HEAD", '{"format": 1, "split\\ud800": 1}', json.dumps({"format": 1})]
)
def test_a_damaged_line_of_the_decisions_is_named(line):
    Path("reviews/tiny").mkdir(parents=True)
    Path("reviews/tiny/it.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(DidascaliaError, match=r"it\.jsonl, line 2"):
        decided()
