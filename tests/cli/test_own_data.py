"""From a wheel and a folder of photographs to a captioner."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from didascalia import Captioner, DidascaliaError
from didascalia.data.captions import texts_by_image
from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.project.experiment import scaled
from didascalia.pipeline.project.recipes import Amounts, choose_recipes, duration
from didascalia.pipeline.study import load_study
from support import mirrors
from support.projects import PIXELS, Project

CHINESE = {
    "red": "红",
    "green": "绿",
    "blue": "蓝",
    "yellow": "黄",
    "purple": "紫",
    "white": "白",
    "black": "黑",
}


def album(count, language="en"):
    Path("my photos").mkdir()
    lines = ["foto;descrizione"]
    for number in range(count):
        scene = Scene.named(str(number))
        scene.draw().resize((32, 32)).save(f"my photos/{number}.png")
        chinese = f"{CHINESE[scene.background]}底上有一个{CHINESE[scene.figures[0].colour]}色图形。"
        lines.append(f"{number}.png;{chinese if language == 'zh' else scene.caption(language, 0)}")
    Path("captions.csv").write_text("\n".join(lines), "utf-16")
    return "--captions", "captions.csv", "--images", "my photos", "--duplicates", "identical"


@pytest.mark.slow
def test_init_snakemake_and_caption_from_a_wheel(tmp_path, didascalia):
    site = tmp_path / "site packages"
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=shipped(""), check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site, "zip")
    outside, project = Project(tmp_path), Project(tmp_path / "my project")
    outside.variables = project.variables = {"PYTHONPATH": str(site)}
    assert str(site) in outside.run("python -c 'import didascalia; print(didascalia.__file__)'")

    data = " ".join(f"'{each}'" for each in album(150, "zh"))
    assert "150 captions of 150 images" in outside.run(
        f"didascalia init 'my project' {data} --source-language zh --recipe aligned"
    )
    assert not (project.folder / "workflow").exists()
    params = project.folder / "params.yaml"
    small = (
        f"aligned:\n        encoder: {json.dumps(PIXELS['encoder'])}\n"
        "        decoder: {kind: attentive, width: 32}"
    )
    params.write_text(
        params.read_text()
        .replace(", check: true", "")
        .replace("aligned:", small)
        .replace("score: {}", "score: {split: dev}")
    )
    project.run("snakemake")

    moved = shutil.move(project.folder / "results/own/models/zh", "a model")
    expected = pd.read_csv(project.folder / "results/own/captions.csv")
    paths = [Path("my photos", name) for name in expected["image"]]
    shutil.rmtree(project.folder)
    captioner = Captioner.load(moved)
    assert captioner.caption(paths) == expected["caption"].tolist()
    assert captioner.caption([Image.open(paths[0])]) == expected["caption"].tolist()[:1]
    assert expected["caption"].str.fullmatch("[白黑]底上有一个.色图形。").all()
    assert expected["caption"].nunique() > 4

    Path("bad.jpg").write_text("not an image")
    status, out, errors = didascalia("caption", "--model", moved, "bad.jpg", paths[0])
    assert (status, out) == (1, f"{paths[0]}\t{expected['caption'][0]}\n")
    assert "bad.jpg: not an image" in errors
    results = json.loads(
        didascalia("caption", "--model", moved, "--format", "coco", "my photos")[1]
    )
    assert len(results) == 150
    assert {"image_id": paths[0].name, "caption": expected["caption"][0]} in results


def test_captions_in_another_language_are_not_taken_for_english(didascalia):
    arguments = album(50)
    rows = (f"{n}.png,Um menino brinca com {n} bolas na praia.\n" for n in range(50))
    Path("captions.csv").write_text("".join(rows))
    status, _, error = didascalia("init", "p", *arguments)
    assert (status, Path("p").exists()) == (1, False)
    assert "they are in Portuguese (`pt`)" in error and "--source-language" in error
    for language in ("pt", "mwl"):  # the detector does not know Mirandese
        options = "--source-language", language, "--recipe", "aligned"
        assert didascalia("init", language, *arguments, *options)[0] == 0


@pytest.mark.parametrize("split", ["dev", "val", "test"])
def test_a_file_with_nothing_to_train_on_is_refused(didascalia, split):
    arguments = album(50)
    rows = (f"{n}.png,A shape.,{split}\n" for n in range(50))
    Path("captions.csv").write_text("image,caption,split\n" + "".join(rows))
    status, _, error = didascalia("init", "p", *arguments)
    assert status == 1
    assert "no photograph to train" in error


def test_a_language_code_is_enough(didascalia):
    status, out, _ = didascalia("init", "p", *album(300), "--languages", "en,sw,it")
    assert status == 0
    assert "nllb-200-distilled-600M as swh_Latn" in out
    assert "opus-mt-en-it" in out
    assert "exists already" in didascalia("init", "p")[2]
    assert "No translator is known" in didascalia("init", "q", "--languages", "en,xx")[2]
    assert "language code" in didascalia("init", "q", "--languages", "Swahili")[2]
    assert not Path("q").exists()
    os.chdir("p")
    study = load_study()[1]
    assert study.language("sw").text.name == "swwiki"
    assert study.grid[0].shards == ["all"]
    assert [cell.recipe for cell in study.cells()] == ["aligned", "tuned"] * 3
    assert {study.trained_cell(c).language for c in study.cells() if c.recipe == "tuned"} == {"en"}
    assert "kept unless it fails" in out
    assert re.search(r"Time: about \d+ minutes", out)


@pytest.mark.parametrize(
    ("caption", "is_advised"),
    [("A man is riding a red bike.", True), ("Many green trees are around a pond.", False)],
)
def test_borrowing_is_advised_only_for_everyday_scenes(didascalia, caption, is_advised):
    arguments = album(50)
    Path("captions.csv").write_text("".join(f"{n}.png,{caption}\n" for n in range(50)))
    out = didascalia("init", "p", *arguments, "--recipe", "aligned")[1]
    assert ("recommend --borrow coco (a download of about" in out) == is_advised


def test_a_recipe_can_be_asked_for_and_a_long_run_is_announced(didascalia):
    out = didascalia("init", "p", *album(50), "--recipe", "aligned")[1]
    assert "borrow" not in out
    os.chdir("p")
    assert load_study()[1].grid[0].recipes == ["aligned"]
    plan = choose_recipes(None, are_photographs=True, reaches=True)
    study = {"corpus": {"shard_size": 2300}, "grid": [{"languages": "en", "shards": ["all"]}]}
    time, warning = duration(plan, study, "en", Amounts(500_000, 100_000, 300))
    assert "hours" in time
    assert "With `shards: [2]`" in warning


@pytest.mark.parametrize(
    ("language", "cells"),
    [
        ("it", ["it aligned", "it tuned"]),
        ("cy-Cyrl", ["cy-Cyrl aligned"]),  # no translator knows it
    ],
)
def test_native_captions_get_tuned_wherever_one_translator_reaches(didascalia, language, cells):
    out = didascalia("init", "p", *album(50, "it"), "--source-language", language)[1]
    assert out.count("translated from") == out.count("translated from en") == len(cells) - 1
    os.chdir("p")
    study = load_study()[1]
    assert [f"{cell.language} {cell.recipe}" for cell in study.cells()] == cells


def test_a_translator_is_named_or_is_a_folder(didascalia):
    Path("my model").mkdir()
    given = {"p": "google-t5/t5-small", "q": "my model"}
    for folder, model in given.items():
        assert didascalia("init", folder, "--languages", "de", "--translator", model)[0] == 0
    found = [load_study(path=Path(each, "params.yaml"))[1].language("de") for each in given]
    assert [each.translator.model for each in found] == [given["p"], f"{Path.cwd()}/my model"]


def test_a_translator_of_one_pair_is_refused_for_another(didascalia):
    options = "--languages de,fr --translator Helsinki-NLP/opus-mt-en-de".split()
    status, _, errors = didascalia("init", "p", *options)
    assert (status, Path("p").exists()) == (1, False)
    assert "translates en to de, not en to fr" in errors


def test_a_project_pins_didascalia_and_its_dependencies(didascalia):
    assert didascalia("init", "p")[0] == 0
    lines = Path("p/constraints.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if line[0] != "#")
    assert {"didascalia", "torch", "snakemake", "tokenizers", "pulp", "aiohttp"} <= pins.keys()
    assert "pytest" not in pins
    assert all(version(name).split("+")[0] == pinned for name, pinned in pins.items())


@pytest.mark.parametrize(
    ("data", "size", "shards"),
    [([], 2300, [1, 2, 5, 10]), (["--study", "coco"], 2300, [1, 2, 5, 10, 20]), (None, 0, [1, 2])],
)
def test_the_experiment_is_the_papers_grid_scaled_to_the_data(didascalia, data, size, shards):
    status, out, _ = didascalia(
        "init", "p", "--experiment", "--languages", "pt", *(album(50) if data is None else data)
    )
    os.chdir("p")
    study = load_study()[1]
    axes = ["en", "pt"], shards, ["random", "skipgram"], ["paper"], [1, 2, 3]
    assert (status, sorted(study.cells())) == (0, [*product(*axes)])
    assert study.corpus.shard_size == (size or study.training_pairs // 2)
    assert all(word in out for word in (f"{len(study.cells())} models", "Wikipedia", "Time: about"))
    assert ("dvc push" in out) == (data is None)


def test_the_papers_project_has_the_published_studies(didascalia):
    assert "alone" in didascalia("init", "p", "--study", "paper", "--languages", "sw")[2]
    assert "alone" in didascalia("init", "p", "--study", "paper", "--experiment")[2]
    assert didascalia("init", "p", "--study", "paper")[0] == 0
    os.chdir("p")
    name, study = load_study()
    assert (name, len(study.cells())) == ("paper", 20)
    assert load_study("flickr8k") == load_study("flickr8k", shipped("params.yaml"))


@pytest.mark.parametrize("pairs", [1000, 9999, 10_000, 11_499, 11_500, 46_000])
def test_an_experiment_has_three_amounts_of_data_that_all_fit(pairs):
    size, counts = scaled(pairs)
    assert len(counts) >= 3
    assert size * counts[-1] <= pairs


def test_borrowing_for_captions_that_are_not_english_needs_a_translator_from_english(didascalia):
    out = didascalia("init", "p", *album(50, "it"), "--source-language", "it", "--borrow", "coco")[
        1
    ]
    assert "recommend" not in out
    os.chdir("p")
    study = load_study()[1]
    assert (study.borrow.kind, study.borrow.pairs) == ("coco", 2300)
    assert study.language("it").from_english.model == "Helsinki-NLP/opus-mt-en-it"


def test_a_general_captioner_fetches_only_a_sample_of_coco(
    didascalia, host, monkeypatch, empty_cache
):
    assert didascalia("init", ".", "--study", "coco", "--languages", "it")[0] == 0
    study = load_study()[1]
    assert study.source.train_images + study.corpus.dev_images + study.corpus.test_images == 1500
    assert study.cells()[0][:2] == ("it", 3)

    mirrors.small_mirror(host.root)
    monkeypatch.setenv("DIDASCALIA_MIRROR_COCO", f"{host.address}/coco")
    smaller = {"train_images": 7, "checksums": mirrors.checksums(host.root)}
    sample = texts_by_image(study.source.model_copy(update=smaller).load()["train"])
    whole = texts_by_image(
        study.source.model_copy(update=smaller | {"train_images": None}).load()["train"]
    )
    assert len(sample) == 7
    assert sample == {image: whole[image] for image in sample}


def test_no_two_photographs_get_one_coco_id(didascalia):
    names = ["a/x.png", "b/x.png", "a/y.png", "a/000000000042.png"]
    for name in names:
        Path(name).parent.mkdir(exist_ok=True)
        Scene.named(name).draw().save(name)
    model = Path(__file__).parents[1] / "formats/1/models/it"
    rows = json.loads(didascalia("caption", "--model", model, "--format", "coco", *names)[1])
    assert [row["image_id"] for row in rows] == ["a/x.png", "b/x.png", "y.png", 42]


def test_a_caption_cut_at_the_length_limit_is_counted_and_an_old_model_has_no_confidence(
    didascalia,
):
    model = Path(shutil.copytree(Path(__file__).parents[1] / "formats/1/models/it", "model"))
    description = json.loads((model / "captioner.json").read_text())
    description["search"] |= {"steps": 2, "beam": 1}
    (model / "captioner.json").write_text(json.dumps(description))
    Scene.named("a").draw().save("a.png")
    _, out, errors = didascalia("caption", "--model", model, "--json", "a.png")
    assert json.loads(out)[0]["confidence"] is None
    assert "1 captions were cut short" in errors


def test_too_few_photographs(didascalia):
    assert "a project needs 40" in didascalia("init", "p", *album(5))[2]


def test_a_folder_that_holds_no_model():
    with pytest.raises(DidascaliaError, match=r"has no captioner\.json"):
        Captioner.load(".")


def test_help_loads_nothing_heavy():
    program = "import sys, didascalia.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "numpy", "pydantic"} & set(loaded)
