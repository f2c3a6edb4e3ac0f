import csv
import io
import json
import socket
import threading
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import requests

from didascalia import DidascaliaError
from didascalia.cli.review_page.server import Server
from didascalia.cli.review_page.session import ReviewSession
from didascalia.data.reviews import Decisions
from support.projects import rules

EDIT = "=Un'auto <b>è</b> qui"


def decided():
    return [each.text for each in Decisions("tiny", "it").latest.values()]


def new_session():
    return ReviewSession(None, None)


@pytest.fixture
def address(project):
    with Server(new_session(), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_an_edit_survives_a_killed_server_and_two_tabs_lose_none(project, browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]

    def serve():
        server = project.start(f"didascalia review --port {port}")
        assert "Open http" in server.stdout.readline()
        return server

    def enter(tab, text, then, where="#progress"):
        expect(tab.locator("#text")).to_be_editable()
        if text:
            tab.fill("#text", text)
        tab.keyboard.press("Enter")
        expect(tab.locator(where)).to_contain_text(then)

    server, (one, two) = serve(), (browser.new_page() for _ in range(2))
    try:
        for tab in (one, two):
            tab.goto(f"http://127.0.0.1:{port}/")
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
        server = serve()
        enter(one, None, "test 2 of 36")
        enter(two, None, "test 2 of 36")
        enter(two, "Terzo", "test 3 of 36")
        one.reload()
        for text in ("Terzo", "Secondo", EDIT):
            expect(one.locator("#progress")).to_contain_text("test 3 of 36")
            expect(one.locator("#text")).to_be_editable()
            one.keyboard.press("PageUp")
            expect(one.locator("#text")).to_have_value(text)
    finally:
        server.kill()
        server.communicate()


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
    for wrong in ({"text": " "}, {"number": "0"}, {"image": "other.png"}):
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
        "write_report",
    }
    assert pd.read_csv(project.scores)["human_references"].tolist() == [0, 100]
    assert "it,test,validated,12,36" in (project.scores.parent / "tables/corpus.csv").read_text()


def test_an_old_sheet_saved_by_excel_never_overwrites_a_later_decision(project, didascalia):
    didascalia("review", "--export", "out.csv")
    rows, session = (
        list(csv.reader(io.StringIO(Path("out.csv").read_text("utf-8-sig")))),
        new_session(),
    )
    session.decide(session.items[0], "Dalla pagina", None)

    def send_back(row, text):
        rows[row][3] = text
        with Path("back.csv").open("w", encoding="cp1252", newline="") as file:
            csv.writer(file, delimiter=";").writerows([["Revisione"], *rows])
        return didascalia("review", "--import", "back.csv")

    assert send_back(2, f"'{EDIT}")[0] == 0
    assert "line 3: since the export this became 'Dalla pagina'" in send_back(1, "Dal foglio")[2]
    assert decided() == ["Dalla pagina", EDIT]


@pytest.mark.parametrize(
    "line", ["<<<<<<< HEAD", '{"format": 1, "split\\ud800": 1}', json.dumps({"format": 1})]
)
def test_a_damaged_line_of_the_decisions_is_named(line):
    Path("reviews/tiny").mkdir(parents=True)
    Path("reviews/tiny/it.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(DidascaliaError, match=r"it\.jsonl, line 2"):
        decided()
