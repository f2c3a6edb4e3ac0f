"""Caption a collection, correct the least sure in a browser, and train on the corrections."""

import shutil
import signal
from pathlib import Path

import pandas as pd
from PIL import Image

from didascalia import Captioner
from didascalia.data.sources.scenes import Scene
from support.pages import enter, expect, free_port, serve
from support.projects import Project, own_data

TAUGHT = "A magenta blanket."


def test_a_word_taught_on_the_page_appears_in_the_retrained_models_captions(
    tmp_path, browser, didascalia
):
    recipe = {"encoder": {"name": "pixels"}, "decoder": {"width": 16}}
    recipe["training"] = {"min_updates": 150, "learning_rate": 0.02}
    study = {"source": own_data(Path("photos"), 100), "recipes": {"frugal": recipe}}
    study |= {"score": {"split": "dev"}, "grid": {"languages": "en", "shards": "all"}}
    project = Project.create(tmp_path, study)
    project.run("snakemake")
    shutil.copytree("results/tiny", "before")
    tested = pd.read_csv("before/captions.csv")["image"].tolist()

    Path("new").mkdir()
    blankets = [Image.new("RGB", (32, 32), (255, 9 * n, 230)) for n in range(6)]
    for number, blanket in enumerate(blankets[:5]):
        blanket.paste("black", (0, 0, 2 + 4 * number, 2))
        blanket.save(f"new/blanket {number}.png")
    for number in range(5):
        Scene.named(f"new {number}").draw().resize((32, 32)).save(f"new/{number}.png")
    shutil.copy(f"photos/{tested[0]}", "new/held out.png")
    options = "--model results/tiny/models/en new --output table.xlsx"
    assert didascalia("caption", *options.split())[0] == 0
    assert "magenta" not in " ".join(pd.read_excel("table.xlsx")["en"])

    port = free_port()
    server, tab = serve(project, f"didascalia review {options} --port {port}"), browser.new_page()
    try:
        tab.goto(server.address)
        expect(tab.locator("#place")).to_contain_text("1 of 11")
        confidences = []
        for done in range(1, 9):
            place = tab.locator("#place").inner_text()
            is_unknown = "can't tell" in place  # those come first
            confidences.append(
                -1 if is_unknown else float(place.split("confidence ")[1].split()[0])
            )
            enter(tab, TAUGHT if "blanket" in place else None, f"photographs {done} of 11")
        assert confidences == sorted(confidences)
        expect(tab.locator("#text")).to_be_editable()
        tab.fill("#find", "held out")
        tab.press("#find", "Enter")
        expect(tab.locator("#place")).to_contain_text("held out.png")
        enter(tab, "A leaked sentence.", "corrected", "#place")
        expect(tab.locator("#text")).to_be_editable()
    finally:
        server.kill()  # what the page confirmed is safe even so
        server.communicate()
    server = serve(project, f"didascalia review {options} --port {port}")
    server.send_signal(signal.SIGINT)
    assert "added: {" in server.communicate()[0]
    table = pd.read_excel("table.xlsx")
    assert table.loc[table["en"] == TAUGHT, "en_checked"].tolist() == ["x"] * 5
    assert table["en_checked"].isna().any()

    project.change("languages.en.added", {"captions": "table.xlsx", "images": "new"})
    assert f"held out.png: looks like {tested[0]}" in project.run("snakemake")
    (said,) = Captioner.load("results/tiny/models/en").caption(blankets[5:])
    assert "magenta blanket" in said.lower()
    before, after = (pd.read_csv(f"{f}/scores.csv").iloc[0] for f in ("before", "results/tiny"))
    assert after["references"] == before["references"]
    assert after["pairs"] == before["pairs"] + (table["en_checked"] == "x").sum() - 1
