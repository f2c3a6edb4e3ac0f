"""Nothing is paid for or downloaded unless the user said so, or where there is no network."""

import json
import shutil
from pathlib import Path

import pytest

from didascalia.data.sources.scenes import Scene
from didascalia.data.translation.languages import NLLB
from didascalia.pipeline.listing import list_outputs
from support.models import tiny_siglip
from support.projects import TINY, Project, changed
from support.servers import HubServer

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def azure(empty_cache, azure):
    return azure


@pytest.mark.slow
def test_one_cap_holds_for_all_languages_and_stages_of_a_run(azure, tmp_path):
    def cap(characters):
        project.change("languages.it.translator.max_characters", characters)

    azure_in = {code: {"translator": {"kind": "azure"}} for code in ("it", "de")}
    study = changed("languages", azure_in) | {"grid": TINY["grid"][0] | {"languages": [*azure_in]}}
    study["test_sets"] = {"more": {"kind": "shapes", "held_out_images": 60}}
    project = Project.create(tmp_path, study)
    cap(4000)  # enough for either language's grid
    assert "more than its cap of 4,000" in project.run("snakemake translate", fails=True)
    assert sum(map(len, azure.billed)) <= 4000
    assert not project.outputs("translate_part/*")

    azure.billed.clear()
    cap(7000)  # enough for both, and not for the test set too
    assert "more than its cap of 7,000" in project.run("snakemake translate", fails=True)
    assert 0 < sum(map(len, azure.billed)) <= 7000


def test_someone_elses_model_spends_no_key_unless_asked_and_cannot_raise_the_cap(
    azure, didascalia, monkeypatch
):
    shutil.copytree(FORMATS / "1/models/en", "theirs")
    stored = json.loads((file := Path("theirs/captioner.json")).read_text())
    stored["cell"]["language"] = "it"
    translator = {"kind": "azure", "tag": "it-theirs", "max_characters": 10**12}
    file.write_text(json.dumps(stored | {"translator": translator}))
    Scene.named("a").draw().save("a.png")
    command = "caption", "a.png", "--model", "theirs"
    status, _, error = didascalia(*command)
    assert (status, azure.requests) == (1, [])
    assert "give --translator azure" in error
    with monkeypatch.context() as patch:
        patch.setattr("didascalia.data.translation.memory.BUDGET.spent", {"azure": 1_999_999})
        assert "cap of 2,000,000" in didascalia(*command, "--translator", "azure")[2]
    assert didascalia(*command, "--translator", "azure")[1].startswith("a.png\tit-theirs ")


def test_caption_checks_the_language_and_names_nllbs_terms_before_a_download(
    hub, didascalia, caplog
):
    Scene.named("a").draw().save("a.png")
    for model in ([], ["--model", FORMATS / "1/models/en"]):
        assert (
            "No translator is known"
            in didascalia("caption", "a.png", *model, "--language", "haw")[2]
        )
    assert not hub.requests
    didascalia("caption", "a.png", *model, "--language", "sw")
    assert f"{NLLB} en to sw (a download of 2.5 GB; its licence, CC BY-NC 4.0" in caplog.text


@pytest.mark.slow
def test_a_study_does_so_too(tmp_path):
    project = Project.create(tmp_path, changed("grid", TINY["grid"][0] | {"languages": "haw"}))
    Path("hub").mkdir()
    Path("hub/config.json").write_text("{}")
    with HubServer(Path("hub")) as hub:
        project.variables = {"HF_ENDPOINT": hub.address, "HF_HOME": str(tmp_path / "home")}
        assert "No translator is known" in project.run("didascalia lock", fails=True)
        assert not hub.requests
        project.change("grid.languages", "sw")
        assert "CC BY-NC 4.0, is non-commercial" in project.run("snakemake corpus")


@pytest.mark.slow
def test_a_clusters_compute_node_needs_no_network(tmp_path):
    study = changed("recipes.paper.encoder", {"name": "some/model"})
    project = Project.create(tmp_path, study)
    with HubServer(Path(tiny_siglip(tmp_path / "published"))) as hub:
        project.variables = {"HF_ENDPOINT": hub.address, "HF_HOME": str(tmp_path / "home")}
        folders = list_outputs(save_lock=True, env=project.environment()).folders
        target = next(folder for folder in folders if folder.match("encode_part/*-test.*"))
        submit = "--cluster-generic-submit-cmd 'env HF_HUB_OFFLINE=1 bash'"
        project.warm, project.java = False, True
        project.run(
            f"snakemake {target} --executor cluster-generic {submit} --jobs 1 "
            "--seconds-between-status-checks 1"
        )
    assert (target / "features.safetensors").exists()
