"""The review of a collection, in a browser."""

import threading
import time
from pathlib import Path

import pytest

from didascalia.collection.page.loopback import open_server
from didascalia.collection.page.server import create_app
from didascalia.errors import DidascaliaError
from support.collection import column, decide, photograph, reviewing, view
from support.pages import expect


def name(number):
    return f"photos/{number:02}.png"


@pytest.fixture
def session():
    for number in range(30):
        photograph(name(number), number)
    with reviewing("t.csv") as session:
        yield session


@pytest.fixture
def tab(session, browser):
    """Its clock runs on, and `glance` moves it past the moment in which Enter counts as a slip."""
    server = open_server(create_app(session), 0, "secret")
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    tab, errors = browser.new_page(), []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.clock.install()
    tab.goto(f"http://127.0.0.1:{server.port}/secret/")
    at(tab, 0)
    tab.clock.pause_at(tab.evaluate("Date.now()") / 1000 + 60)
    yield tab
    server.shutdown()
    assert not errors


def at(tab, number):
    """Wait for that caption, and for the photograph that belongs to it."""
    expect(tab.locator("#place")).to_contain_text(name(number))
    expect(tab.locator("#photograph")).to_have_js_property("naturalWidth", 8 + number)


def glance(tab):
    while tab.evaluate("busy || shownAt === Infinity"):
        time.sleep(0.01)
    tab.clock.run_for(600)


def statuses(session):
    return {n: status for n in range(30) if (status := session.status(n)) != "open"}


def test_no_key_is_dropped_and_nothing_is_decided_by_accident(tab, session, monkeypatch):
    store, keys = session.store, tab.keyboard
    monkeypatch.setattr(session, "store", lambda *how: (time.sleep(0.3), store(*how)))
    for text in ("Uno", "Due è", "Trex"):  # all typed while the first is being saved
        keys.press("Control+a")
        keys.type(text)
        keys.press("Backspace" if text == "Trex" else "End")
        keys.press("Enter")
    keys.press("Enter")
    at(tab, 3)
    assert [*map(session.text, range(4))] == ["Uno", "Due è", "Tre", None]
    monkeypatch.setattr(session, "store", store)

    tab.fill("#find", "Picture 1")
    for number in (1, 10, 11):
        tab.press("#find", "Enter")
        at(tab, number)
        glance(tab)
    tab.fill("#find", "")
    keys.press("PageDown")  # with the focus in Find
    at(tab, 12)

    decide(session, name(12), "Elsewhere")
    tab.fill("#text", "Here")
    keys.press("Enter"), keys.press("Enter")
    expect(tab.locator("#message")).to_contain_text("Elsewhere")
    keys.press("Enter")
    tab.click("#undo")
    expect(tab.locator("#text")).to_have_value("Elsewhere")
    assert session.text(12) == "Elsewhere"

    glance(tab)
    tab.click("#withdraw")
    expect(tab.locator("#text")).to_have_value("Picture 12 by first.")
    glance(tab)
    tab.click("#restore")
    expect(tab.locator("#text")).to_have_value("Elsewhere")
    tab.fill("#number", "12")
    tab.press("#number", "Enter")
    at(tab, 11)
    glance(tab)
    tab.click("#unusable")
    at(tab, 13)
    keys.press("PageUp")  # to the one just saved, and not to 12
    at(tab, 11)
    assert statuses(session) == dict.fromkeys((0, 1, 2, 12), "corrected") | {11: "unusable"}
    tab.click("#frame")
    assert tab.evaluate("frame.scrollWidth / frame.clientWidth") == pytest.approx(3, abs=0.1)


def test_the_contact_sheet_accepts_opens_and_is_saved_with_alt_text(tab, session):
    markup = '"><script>alert(1)</script> & è'
    decide(session, name(1), markup), decide(session, name(2), None, mark="unusable")
    tab.keyboard.press("Alt+c")
    expect(tab.locator("figure")).to_have_count(24)
    tab.click("#skip")
    expect(tab.locator("figure")).to_have_count(6)
    tab.click("#accept")  # too soon
    while tab.evaluate("busy || cards.some((card) => card.shownAt === Infinity)"):
        time.sleep(0.01)
    assert len(statuses(session)) == 2
    tab.clock.run_for(600)
    tab.click("#accept")
    expect(tab.locator("#progress")).to_have_text("photographs 8 of 30")
    with tab.expect_download() as download:
        tab.click("#download")
    download.value.save_as("sheet.html")
    tab.click("#back")
    tab.locator("figure img").nth(7).click()
    at(tab, 7)

    tab.goto(Path("sheet.html").absolute().as_uri())
    session.save()
    expected = [text for image, text in column("t.csv").items() if image != name(2)]
    assert tab.evaluate("[...document.images].map((image) => image.alt)") == expected
    assert expected[1] == markup
    expect(tab.locator("img").first).to_have_js_property("naturalWidth", 8)


def test_a_conflict_is_in_sight_during_and_after_the_contact_sheet(tab, session):
    tab.click("#sheet")
    while tab.evaluate("busy || cards.some((card) => card.shownAt === Infinity)"):
        time.sleep(0.01)
    tab.clock.run_for(600)
    decide(session, name(0), "Elsewhere")
    tab.locator("figure button").first.click()
    expect(tab.locator("#message")).to_contain_text("Not saved")
    expect(tab.locator("#message")).to_be_in_viewport()

    tab.click("#sheet")
    expect(tab.locator("figure").first).to_be_hidden()
    decide(session, name(0), "Once more")
    tab.fill("#text", "Here")
    tab.keyboard.press("Enter")
    expect(tab.locator("#message")).to_contain_text("Once more")
    expect(tab.locator("#message")).to_be_in_viewport()


@pytest.mark.parametrize(("button", "status"), [("Unusable", "unusable"), ("Withdraw", "open")])
def test_a_button_that_meets_a_conflict_says_how_to_overrule_it(tab, session, button, status):
    decide(session, name(0), "First")
    tab.fill("#number", "1"), tab.press("#number", "Enter")
    expect(tab.locator("#text")).to_have_value("First")
    decide(session, name(0), "Elsewhere")
    glance(tab)
    tab.click(f"#{button.lower()}")
    expect(tab.locator("#message")).to_contain_text(f"Press {button} again")
    expect(tab.locator("#text")).to_have_value("Elsewhere")  # so Enter overwrites nothing
    glance(tab)
    tab.click(f"#{button.lower()}")
    expect(tab.locator("#message")).to_be_empty()
    assert session.status(0) == status


def test_a_double_click_on_withdraw_can_be_undone(tab, session):
    decide(session, name(0), "Mine")
    tab.fill("#number", "1"), tab.press("#number", "Enter")
    expect(tab.locator("#text")).to_have_value("Mine")
    glance(tab)
    tab.dblclick("#withdraw")
    expect(tab.locator("#text")).to_have_value("Picture 0 by first.")
    glance(tab)
    assert session.status(0) == "open"
    tab.click("#restore")
    expect(tab.locator("#text")).to_have_value("Mine")


@pytest.mark.parametrize(
    ("key", "code", "is_shortcut"),
    [("ç", "KeyC", False), ("ż", "KeyZ", False), ("с", "KeyC", True), ("c", "KeyI", True)],
)
def test_alt_is_a_shortcut_only_where_it_types_no_letter(tab, key, code, is_shortcut):
    """As on a Mac in French and in Polish, and on a Russian and a Dvorak keyboard."""
    glance(tab)
    press = "(box, event) => box.dispatchEvent(new KeyboardEvent('keydown', event))"
    event = {"key": key, "code": code, "altKey": True, "bubbles": True, "cancelable": True}
    is_left_to_type = tab.locator("#text").evaluate(press, event)
    assert is_left_to_type != is_shortcut
    expect(tab.locator("figure")).to_have_count(24 * is_shortcut)


def test_the_contact_sheet_shows_a_translations_source_without_a_mouse(tab, session, monkeypatch):
    item = session.item
    monkeypatch.setattr(session, "item", lambda number: item(number)._replace(source="A dog."))
    tab.click("#sheet")
    expect(tab.locator("figure").first.get_by_text("A dog.")).to_be_visible()


def test_a_folder_that_is_renamed_during_a_review_is_not_made_again():
    photograph("old/a.png", 0), photograph("old/b.png", 1)
    with pytest.raises(DidascaliaError, match="old was moved"):  # noqa: SIM117
        with reviewing("old/t.csv", "old") as session:
            decide(session, "a.png", "Mine")
            shown = view(session, "b.png")
            Path("old").rename("new")
            assert decide(session, "b.png", "Too late", shown) >= 400
    assert not Path("old").exists()
    with reviewing("new/t.csv", "new"):
        assert column("new/t.csv") == {"a.png": "Mine", "b.png": "Picture 1 by first."}


def test_the_command_writes_the_contact_sheet_and_sidecars(didascalia):
    photograph(name(0), 0)
    command = "review", "photos", "--output", "t.csv", "--export", "sheet.html", "--sidecar", "txt"
    assert didascalia(*command)[0] == 0
    assert 'alt="Picture 0 by first."' in Path("sheet.html").read_text()
    assert Path("photos/00.txt").exists()
    assert "exists" in didascalia(*command)[2]
