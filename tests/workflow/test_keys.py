"""What a change gives a new key, as the rules say. test_snakemake.py shows that keys are obeyed."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from didascalia import DidascaliaError
from didascalia.data.reviews import Review, Reviews
from didascalia.pipeline.flow import PACKAGE, shipped
from didascalia.pipeline.listing import list_outputs
from didascalia.pipeline.outputs import PHASES
from didascalia.pipeline.study import load_study
from didascalia.storage.files import read_json
from didascalia.storage.yaml_files import read_yaml
from support.projects import TINY, changed, own_data, write_params

pytestmark = pytest.mark.slow
LAST = {"score", "report"}


def outputs(study):
    write_params(Path(), study)
    return set(list_outputs().folders)


@pytest.fixture(scope="module")
def tiny():
    write_params(Path(), TINY)
    return list_outputs()


@pytest.fixture(scope="module")
def before(tiny):
    return set(tiny.folders)


def phases(folders):
    return {folder.parts[-3] for folder in folders}


@pytest.mark.parametrize(
    ("path", "value", "expected"),
    [
        ("recipes.paper.search.beam", 5, {"decode", *LAST}),
        ("recipes.paper.training.learning_rate", 1, {"train", "decode", *LAST}),
        ("recipes.paper.training.rate", "2e0", set()),
        ("recipes.paper.encoder.regions", 2, {"features", "train", "decode", *LAST}),
        ("skipgram.window", 2, {"embeddings", "train", "decode", *LAST}),
        ("corpus.max_dropped", 0.5, {"report"}),
        ("corpus.seed", 1, set(PHASES)),
    ],
)
def test_a_setting_re_keys_what_follows_from_it(before, path, value, expected):
    assert phases(outputs(changed(path, value)) - before) == expected


def test_the_kind_of_device_is_in_keys_and_fast_gpu_only_on_a_card(before, monkeypatch):
    Path("local.yaml").write_text("fast_gpu: false")
    assert outputs(TINY) == before
    monkeypatch.setenv("DIDASCALIA_DEVICE", "cuda:3")
    plain = outputs(TINY)
    assert phases(plain - before) == {"features", "train", "decode", *LAST}
    Path("local.yaml").unlink()
    monkeypatch.setenv("DIDASCALIA_DEVICE", "cuda")
    assert phases(outputs(TINY) - plain) == {"features", "train", "decode", *LAST}


def test_a_reworded_message_re_keys_nothing(before, monkeypatch):
    copy = Path(shutil.copytree(PACKAGE, "site/didascalia")).absolute()
    shutil.copytree(shipped("workflow"), copy / "top/workflow")
    reader = copy / "data/readers/workbook.py"
    reader.write_text(reader.read_text().replace("Excel", "Microsoft Excel"))
    monkeypatch.setenv("PYTHONPATH", str(copy.parent))
    assert outputs(TINY) == before


def test_a_cells_keys_do_not_depend_on_the_grid():
    study = changed("languages.de.translator", {"kind": "azure"})
    study = changed("recipes.frugal.encoder", {"name": "pixels", "regions": 0, "crop": True}, study)
    every = {"languages": ["de", "en", "it"], "embeddings": ["random", "skipgram"]}
    small = every | {"shards": [1], "recipes": ["paper"]}
    large = every | {"shards": [3, 2, 1], "recipes": ["frugal", "paper"], "seeds": [2, 1]}
    few, many = (outputs(changed("grid", grid, study)) for grid in (small, large))
    gathering = r"write_findings|keep_model|score_meteor|\w+_baseline|corpus_statistics"
    assert not [folder for folder in few - many if not re.fullmatch(gathering, folder.parent.name)]
    assert len([folder for folder in many if folder.parent.name == "encode_part"]) == 5  # shared


def test_recipes_that_differ_only_in_search_share_a_model(before):
    wide = TINY["recipes"]["paper"] | {"base": "paper", "search": {"beam": 9}}
    study = changed("grid.0.recipes", ["a-wide"], changed("recipes.a-wide", wide))
    assert phases(outputs(study) - before) == {"decode", *LAST}


def test_a_test_set_adds_jobs_in_the_languages_that_it_has_references_for(before):
    new = outputs(changed("test_sets.drawn", {"kind": "shapes", "language": "it"})) - before
    assert {folder.stem for folder in new if folder.parent.name == "score_system"} == {
        "it-1-skipgram-paper-seed1@drawn"
    }
    others = {folder.parent.name for folder in new if "@drawn" not in folder.name}
    assert others <= {"score_meteor", "write_findings"}


def test_one_languages_settings_leave_the_others_alone(before):
    italian = {"translator": {"kind": "azure"}, "text": {"kind": "shapes"}}
    new = outputs(changed("languages.it", italian)) - before
    assert new
    assert not [folder for folder in new if re.match(r"en\b", folder.name)]


@pytest.mark.parametrize(
    ("split", "text", "retrains"),
    [
        ("test", "new", False),
        ("train", "old", False),
        ("train", "new", True),
    ],
)
def test_a_review_retrains_only_if_a_training_caption_changed(tiny, before, split, text, retrains):
    shown = {"machine": "old", "translator": tiny.translators["it"]}
    decisions = Reviews("tiny", "it")
    with decisions.lock():
        decisions.add([Review(split=split, image="a.png", source="A", text=text, **shown)])
    new = phases(outputs(TINY) - before)
    assert new >= LAST
    assert ("train" in new) == retrains


def test_dvcs_stages_follow_the_rules(finished):
    stages = read_yaml(shipped("dvc.yaml"))["stages"]
    assert list(stages) == ["plan", *PHASES]

    def upstream(phase):
        direct = {Path(each).name for each in stages[phase]["deps"]}.intersection(PHASES)
        return {phase}.union(*map(upstream, direct))

    for folder in finished.outputs("*/*.*"):
        phase = folder.parts[-3]
        assert f"data/${{study}}/keys/{phase}.txt" in stages[phase]["deps"]
        assert stages[phase]["params"]
        assert phases(map(Path, read_json(folder / "manifest.json")["inputs"])) <= upstream(phase)


@pytest.mark.parametrize("name", read_yaml(shipped("params.yaml"))["studies"])
def test_every_published_study_has_its_jobs(name):
    shutil.copyfile(shipped("params.yaml"), "params.yaml")
    if name == "right-aerial":  # whose data is not downloaded
        with pytest.raises(DidascaliaError, match=r"images: there is no folder rsicd/images\. Put"):
            load_study(name)
        Path("rsicd").mkdir()
        own_data(Path("rsicd/images"), 300)
        for photograph in Path("rsicd/images").iterdir():  # none a near duplicate of another
            Image.effect_noise((8, 8), 64).save(photograph)
    assert phases(list_outputs(name).folders) >= set(PHASES) - {"embeddings"}
