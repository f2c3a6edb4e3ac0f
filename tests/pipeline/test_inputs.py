import shutil
from pathlib import Path

import pytest

from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.inputs import copy_inputs, missing_inputs
from didascalia.pipeline.params import PARAMS
from didascalia.pipeline.study import load_study
from didascalia.storage.files import INPUTS, write_text
from didascalia.storage.yaml_files import write_yaml
from support.projects import own_data

GRID = {"languages": "en", "shards": "all"}


def copied(**sources):
    """The files in `INPUTS` after a run of the first of these studies."""
    studies = {name: {"source": source, "grid": GRID} for name, source in sources.items()}
    write_yaml(PARAMS, {"study": next(iter(studies)), "studies": studies})
    copy_inputs(load_study()[1])
    return {path.name for path in INPUTS.rglob("*") if path.is_file()}


def test_a_clone_keeps_its_only_copy_while_any_study_names_it():
    own, shapes = own_data(Path("photos")), {"kind": "shapes"}
    files = copied(own=own)
    assert (len(files), missing_inputs(load_study()[1])) == (41, [])
    shutil.rmtree("photos")
    Path("captions.csv").unlink()
    assert copied(shapes=shapes, own=own) == files
    assert "no captions.csv here" in missing_inputs(load_study("own")[1])[0]
    assert not copied(shapes=shapes)


def test_files_that_the_settings_name_inside_the_copy_are_not_deleted():
    (INPUTS / "mine").mkdir(parents=True)
    copied(own=own_data(INPUTS.absolute() / "mine/photos"))
    assert len([*INPUTS.glob("mine/photos/*.png")]) == 40


def test_of_a_folder_of_sidecars_only_the_captions_and_their_photographs_are_copied():
    source = own_data(Path("elsewhere")) | {"captions": "photos", "images": "photos"}
    for number in range(40):
        write_text(Path(f"elsewhere/{number}.txt"), Scene.named(str(number)).caption("en", 0))
    for name in ("holiday.mov", "passport.pdf", ".git/config.json", "letters/bank.txt"):
        write_text(Path("photos", name), "private")
    Path("photos/linked").symlink_to("../elsewhere")
    assert copied(own=source) == {f"{n}.{kind}" for n in range(40) for kind in ("png", "txt")}


@pytest.mark.parametrize(
    "folder", ["my 100% photos", "Внешний диск/Архив фотографий/Коллекция музея 100%41"]
)
def test_the_copy_stands_in_for_a_path_in_any_script(folder):
    Path(folder).mkdir(parents=True)
    copied(own=own_data(Path(folder, "photos")))
    shutil.rmtree(folder)
    assert load_study()[1].source.model_dump(mode="json")["images"] == f"{folder}/photos"
