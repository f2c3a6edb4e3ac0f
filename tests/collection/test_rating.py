"""Rating captions blind, and the counts that come of it."""

import csv
import json
import math
import re
import shutil
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from didascalia.collection.page.loopback import open_server
from didascalia.collection.page.server import create_app
from didascalia.collection.rating.session import RatingSession
from didascalia.collection.rating.systems import of_files
from didascalia.data.ratings import Ratings
from didascalia.evaluation.rightness import Rightness, sign_test
from support.pages import expect

RATE = ["rate", "--captions", "ours.csv", "--captions", "theirs.csv", "--ratings", "r.jsonl"]


@pytest.fixture(autouse=True)
def _two_systems(_in_own_folder):
    """Ours is good on 16 of 20, and surer of those. Theirs is good on 5, in our very words."""
    Path("photos").mkdir()
    ours, theirs = ["image,en,en_confidence,en_checked"], ["image,caption"]
    for n in range(20):
        Image.new("RGB", (40, 30), (12 * n, 0, 0)).save(f"photos/{n}.png")
        ours.append(f"photos/{n}.png,A {'good' if n < 16 else 'bad'} <x>{n}</x>.,0.{99 - n},")
        theirs.append(f"{n}.png,{f'A good <x>{n}</x>.' if n < 5 else f'=A bad one of {n}.'}")
    Path("ours.csv").write_text("\n".join(ours))
    Path("theirs.csv").write_text("\n".join(theirs))


def filled(didascalia, mark=lambda row: "Y" if "good" in row["caption"] else "wrong"):
    assert didascalia(*RATE, "--export", "sheet.csv")[0] == 0
    rows = list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))
    with Path("sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"right": mark(row)} for row in reversed(rows))
    return rows


def test_a_sheet_hides_the_systems_and_its_ratings_follow_the_photographs(didascalia):
    rows = filled(didascalia)
    assert len(rows) == 35  # the same words are rated once
    assert not any(name in str(rows) for name in ("ours.csv", "theirs.csv"))
    firsts = {row["photograph"]: row["caption"] for row in reversed(rows)}
    assert 2 < sum("one of" in caption for caption in firsts.values()) < 12
    out = " ".join(didascalia(*RATE, "--import", "sheet.csv", "--by", "model")[1].split())
    assert "ours.csv 80% [58, 92] 16 of 20 10 of 10 model-labelled" in out
    assert "theirs.csv 25% [11, 47] 5 of 20 – model-labelled" in out
    assert "ours.csv theirs.csv 11 0 <0.001" in out

    shutil.move("photos/0.png", "photos/moved.png")
    for file in map(Path, ("ours.csv", "theirs.csv")):
        file.write_text(
            file.read_text().replace("/0.png", "/moved.png").replace("\n0.", "\nmoved.")
        )
    Image.new("RGB", (40, 30), "blue").save("photos/1.png")  # another photograph, under an old name
    didascalia(*RATE, "--export", "rest.csv", "--by", "model")
    (row,) = csv.DictReader(Path("rest.csv").read_text("utf-8-sig").splitlines())
    assert row["photograph"].endswith("/1.png")


def test_a_persons_rating_outranks_a_models_and_can_be_withdrawn():
    def session(rater):
        systems = of_files([Path("ours.csv")], None, None)
        return RatingSession(systems, Ratings(Path("r.jsonl")), rater, 100)

    person, model = session("person"), session("model")  # both are open at once
    person.store(0, None, "wrong")
    model.ratings.add(model.rating(item, True) for item in model.items)
    assert "19 of 20" in session("model").summary()
    assert "partly rated by people and partly model-labelled" in session("model").summary()
    assert session("person").status(1) == "open"
    person.store(0, None)
    assert "20 of 20" in session("person").summary()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (";wrong;", ";x;", "neither right nor wrong"),
        ("A bad one", "A fine one", "Leave the captions as they were"),
        (";Y;c", ";Y;d", "none of these systems has this caption"),
    ],
)
def test_a_doubtful_sheet_is_refused_whole(didascalia, old, new, message):
    filled(didascalia)
    Path("sheet.csv").write_text(Path("sheet.csv").read_text().replace(old, new, 1))
    status, _, err = didascalia(*RATE, "--import", "sheet.csv")
    assert status == 1
    assert "sheet.csv, line" in err
    assert message in err
    assert not Path("r.jsonl").exists()


@pytest.mark.parametrize(("right", "count"), [(0, 12), (7, 10), (80, 100), (50, 50)])
def test_the_interval_is_wilsons_and_the_test_is_exact(right, count):
    rated = Rightness({str(n): n < right for n in range(count)}, {"person"})
    for bound in (rated.tally().low / 100, rated.tally().high / 100):  # where z is 1.96
        assert (right / count - bound) ** 2 == pytest.approx(
            1.96**2 * bound * (1 - bound) / count, rel=1e-3
        )
    other = Rightness({str(n): n % 3 == 0 for n in range(count)}, {"person"})
    *sides, p = sign_test(rated, other)
    tail = sum(math.comb(sum(sides), k) for k in range(min(sides) + 1)) / 2 ** sum(sides)
    assert p == pytest.approx(min(1, 2 * tail))


def test_a_rating_counts_by_its_captions_digest_too():
    abc = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # FIPS 180-2
    verdicts = {str(n): {abc: (n < 7, "model")} for n in range(10)}
    assert Rightness.of(dict.fromkeys(verdicts, "abc"), verdicts).tally()[:2] == (7, 10)


def test_captions_that_are_rated_only_by_coincidence_give_no_figure():
    verdicts = {str(n): {"A dog.": (True, "person")} for n in range(100)}
    lucky = {str(n): "A dog." if n % 3 == 0 else "A cat." for n in range(100)}
    assert Rightness.of(lucky, verdicts) is None
    for n in range(30):
        verdicts[str(n)]["A cat."] = False, "person"
    rated = Rightness.of(lucky, verdicts)
    assert 30 <= len(rated.marks) <= 32
    assert rated.tally().percent < 40


@pytest.mark.parametrize("count", ["100", "15"])
def test_a_blank_caption_counts_as_wrong_though_nobody_is_asked(didascalia, count):
    rows = (f"photos/{n}.png,{'A good one.' if n % 4 else ''},0.5," for n in range(20))
    Path("ours.csv").write_text("\n".join(["image,en,en_confidence,en_checked", *rows]))
    command = "rate", "--captions", "ours.csv", "--ratings", "r.jsonl", "--count", count
    didascalia(*command, "--export", "sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(right="y").to_csv("sheet.csv")
    said = didascalia(*command, "--import", "sheet.csv")[1]
    right, total = map(int, re.search(r"(\d+) of (\d+)", said).groups())
    assert right == len(sheet) < min(20, int(count)) <= total <= 20


def test_blank_captions_count_only_among_the_photographs_that_were_rated():
    captions = {str(n): "A dog." if n % 2 else "" for n in range(1000)}
    verdicts = {n: {"A dog.": (True, "person")} if int(n) % 50 == 1 else {} for n in captions}
    assert Rightness.of(captions, verdicts).tally()[:2] == (20, 41)


@pytest.fixture
def session():
    systems = of_files([Path("ours.csv"), Path("theirs.csv")], None, None)
    return RatingSession(systems, Ratings(Path("r.jsonl")), "person", 3)


@pytest.fixture
def page(session, browser):
    server = open_server(create_app(session), 0, "secret")
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    page = browser.new_page()
    page.clock.install()
    page.goto(f"http://127.0.0.1:{server.port}/secret/")
    expect(page.locator("#progress")).to_contain_text("captions 0 of")
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    yield page
    server.shutdown()


def press(page, key, number):
    """After a glance at the caption, and then wait for the caption with that number."""
    while page.evaluate("busy || shownAt === Infinity"):
        time.sleep(0.01)
    page.clock.run_for(600)
    page.keyboard.press(key)
    expect(page.locator("#place")).to_contain_text(re.compile(f"^{number} of"))


def test_an_open_page_sees_an_import_and_overrules_none(page, didascalia):
    filled(didascalia, lambda row: "n")
    didascalia(*RATE, "--import", "sheet.csv")
    press(page, "y", 1)
    expect(page.locator("#message")).to_contain_text("(wrong). Press Right again")
    press(page, "ArrowRight", 2)
    expect(page.locator("#message")).to_contain_text("Everything is reviewed")


def test_a_double_key_rates_nothing_unseen_after_going_back(page, session):
    for key, number in [("y", 2), ("ArrowLeft", 1), ("n", 2)]:
        press(page, key, number)
        page.keyboard.press("y")
    press(page, "ArrowRight", 3)
    assert [line.right for line in session.ratings.lines] == [True, False]


def test_the_page_rates_by_keys(page, session):
    for key, number in [("y", 2), ("n", 3), ("ArrowLeft", 2), ("u", 2)]:
        press(page, key, number)
        expect(page.locator("#source")).to_have_text(session.items[number - 1].machine)
    expect(page.locator("#progress")).to_contain_text("captions 1 of")
    expect(page.locator("#source")).to_be_visible()
    expect(page.locator("#text")).to_be_hidden()
    expect(page.locator("#photograph")).to_have_js_property("naturalWidth", 40)
    stored = [json.loads(line) for line in Path("r.jsonl").read_text().splitlines()]
    assert [(row["right"], row["by"]) for row in stored] == [
        (m, "person") for m in (True, False, None)
    ]
