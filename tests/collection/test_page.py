"""The review of a collection, in a browser."""

import threading
import time
from pathlib import Path

import pytest

from didascalia.collection.loopback import open_server
from didascalia.collection.review.server import create_app
from support.collection import column, decide, photograph, reviewing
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
    decide(session, name(1), markup), decide(session, name(2), None, unusable=True)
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


def test_the_command_writes_the_contact_sheet_and_sidecars(didascalia):
    photograph(name(0), 0)
    command = "review", "photos", "--output", "t.csv", "--export", "sheet.html", "--sidecar", "txt"
    assert didascalia(*command)[0] == 0
    assert 'alt="Picture 0 by first."' in Path("sheet.html").read_text()
    assert Path("photos/00.txt").exists()
    assert "exists" in didascalia(*command)[2]
