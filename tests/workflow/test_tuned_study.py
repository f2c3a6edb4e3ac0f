"""The tuned recipe beside an LSTM: trained, translated, rated, chosen, and opened."""

import csv
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from didascalia import Captioner, DidascaliaError
from didascalia.data.captions import read_captions
from support.models import tiny_siglip
from support.projects import Project, own_data, rules
from support.servers import ChatServer
from support.vlms import tiny_vlm

pytestmark = pytest.mark.slow


def test_a_tuned_model_is_translated_and_ratings_on_dev_choose_it(tmp_path):
    encoder = {"name": tiny_siglip(tmp_path / "siglip")}
    tuned = {"encoder": encoder, "vlm": {"name": tiny_vlm(tmp_path / "vlm"), "max_pairs": 12}}
    tuned["vlm"]["min_pairs"] = 24
    tuned |= {"training": {"learning_rate": 0.02}, "search": {"max_length": 12}}
    lstm = {"encoder": encoder, "decoder": {"width": 16}, "training": {"min_updates": 30}}
    with ChatServer(lambda prompt: f"Ecco {prompt.splitlines()[-1]}") as server:
        translator = {"kind": "server", "address": f"{server.address}/v1#small"}
        study = {
            "source": own_data(Path("photos"), 70) | {"dev": 0.4, "test": 0.1},
            "languages": {"it": {"translator": translator}},
            "recipes": {"tuned": tuned, "frugal": lstm},
            "score": {"split": "dev"},
            "grid": {"languages": "it", "shards": "all", "recipes": ["tuned", "frugal"]},
        }
        project = Project.create(tmp_path, study)
        printed = " ".join(project.run("snakemake").split())
        assert "CIDEr cannot tell" in printed
        assert "chosen by the rule that tuned is kept unless" in printed
        (trained,) = project.outputs(
            "train_cell/*-tuned_*/history.json"
        )  # one model serves both languages
        assert json.loads(trained.read_text())["pairs"] == 12
        written = pd.read_csv("results/tiny/captions.csv").groupby("name")
        english, italian = (written.get_group(f"{c}-1-random-tuned-seed1") for c in ("en", "it"))
        assert italian["caption"].tolist() == [f"Ecco {text}" for text in english["caption"]]

        project.run("didascalia rate --language it --export sheet.csv")
        rows = list(csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines()))
        marks = ["y" if row["caption"] in {*italian["caption"]} else "n" for row in rows]
        pd.DataFrame(rows).assign(right=marks).to_csv("sheet.csv")
        project.run("didascalia rate --language it --import sheet.csv --by model")
        assert rules(project.computed()) == {"match_ratings", "keep_model", "write_findings"}
        summary = " ".join(Path("results/tiny/summary.txt").read_text().split())
        count = len(italian)
        assert f"Nearly all of the best it model's captions are right: {count} of" in summary
        assert f"chosen by ratings of {count} dev photographs (model-labelled)" in summary
        assert pd.read_csv(project.scores)["right"].fillna(-1).tolist() == [0, 100, -1]
        main = pd.read_csv("results/tiny/tables/it_main.csv", index_col=0)
        assert main["Right"]["tuned"].startswith("100% [")
        assert pd.read_csv("results/tiny/tables/it-right-paired.csv")["Only B right"][0] == count

        assert f"--translator '{translator['address']}'" in summary
        methods = Path("results/tiny/methods.tex").read_text()
        assert r"LoRA~\cite{hu2021lora} of rank 8, on 12 pairs" in methods
        assert "translated by small on a server." in methods

        model = shutil.move("results/tiny/models/it", "model")
        with pytest.raises(DidascaliaError, match="nothing is sent"):
            Captioner.load(model)
        captioner = Captioner.load(model, translator=translator["address"])
        paths = [Path("photos", name) for name in italian["image"]]
        assert (captioner.language, captioner.caption(paths)) == ("it", [*italian["caption"]])


def test_native_captions_teach_the_translator_of_a_model_without_an_adapter(tmp_path, didascalia):
    source = own_data(Path("photos"), 60) | {"language": "it", "dev": 0.1, "test": 0.25}
    native = {f"{n}.png": f"Ecco la figura numero {n} nella mia raccolta." for n in range(60)}
    Path(source["captions"]).write_text(
        "".join(f"{name},{text}\n" for name, text in native.items())
    )
    tuned = {"encoder": {"name": tiny_siglip(tmp_path / "siglip")}, "search": {"max_length": 12}}
    tuned["vlm"] = {"name": tiny_vlm(tmp_path / "vlm")}

    def answer(prompt):
        start = "Ecco la figura nella mia raccolta" if "numero" in prompt else "Boh"
        return f"{start} {prompt.splitlines()[-1]}"

    with ChatServer(answer) as server:
        address = f"{server.address}/v1#small"
        study = {"source": source, "recipes": {"tuned": tuned}}
        study["languages"] = {"it": {"from_english": {"kind": "server", "address": address}}}
        study["grid"] = {"languages": "it", "shards": "all", "recipes": "tuned"}
        project = Project.create(tmp_path, study)
        assert {"describe_photographs", "adapt_for_cell"} <= rules(project.computed())
        scores, written = pd.read_csv(project.scores), pd.read_csv("results/tiny/captions.csv")
        assert scores["language"].tolist() == ["it"]
        assert "adapted to" in scores["translator"][0]
        assert written["caption"].str.startswith("Ecco la figura").all()

        scored = [
            c.text for part in project.outputs("copy_part/[dt]e*") for c in read_captions(part)
        ]
        assert len(scored) > 5
        assert not any(text in str(server.requests) for text in scored)

        model, paths = Path("results/tiny/models/it"), [Path("photos", n) for n in written["image"]]
        assert not (model / "adapter_model.safetensors").exists()
        assert "`translator_examples.json` holds" in (model / "README.md").read_text()
        assert Captioner.load(model, translator=address).caption(paths) == [*written["caption"]]
        didascalia("share", model, "shared")
        assert not any(b"numero" in file.read_bytes() for file in Path("shared").iterdir())
        assert Captioner.load("shared", translator=address).caption(paths[:1])[0].startswith("Boh")

        project.run("didascalia rate --export sheet.csv")
        assert {*scored} & {*pd.read_csv("sheet.csv")["caption"]}
        pd.read_csv("sheet.csv").eval("right = caption.str.contains('numero')").to_csv("sheet.csv")
        assert "a person 100%" in " ".join(
            project.run("didascalia rate --import sheet.csv").split()
        )
