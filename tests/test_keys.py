"""What a change re-runs, read off the plan. test_snakemake.py shows that the plan is obeyed."""

import ast
import copy
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from didascalia import DidascaliaError
from didascalia.pipeline import code
from didascalia.pipeline.flow import shipped
from didascalia.pipeline.jobs import PHASE_OF, PHASES
from didascalia.pipeline.plan import Plan
from didascalia.review.decisions import Decision, Decisions
from didascalia.schema import read_yaml
from didascalia.study.settings import Study, load_study
from support.projects import TINY, write_params


def changed(path, value, study=TINY):
    study = node = copy.deepcopy(study)
    *parents, last = path.split(".")
    for key in parents:
        node = node[int(key)] if isinstance(node, list) else node.setdefault(key, {})
    node[last] = value
    return study


def jobs(study):
    return {job.folder: job for job in Plan("tiny", Study.model_validate(study), java=True).jobs}


def new_phases(after, before):
    return {PHASE_OF[job.rule] for folder, job in after.items() if folder not in before}


LAST = {"score", "report"}


@pytest.mark.parametrize(
    ("path", "value", "phases"),
    [
        ("recipes.paper.search.beam", 5, {"decode", *LAST}),
        ("recipes.paper.training.rate", 1, {"train", "decode", *LAST}),
        ("recipes.paper.training.rate", "2e0", set()),
        ("recipes.paper.encoder.regions", 2, {"features", "train", "decode", *LAST}),
        ("skipgram.window", 2, {"embeddings", "train", "decode", *LAST}),
        ("corpus.max_dropped", 0.5, {"report"}),
        ("corpus.seed", 1, set(PHASES)),
    ],
)
def test_a_setting_re_keys_what_follows_from_it(path, value, phases):
    assert new_phases(jobs(changed(path, value)), jobs(TINY)) == phases


blocks = st.fixed_dictionaries(
    {
        "languages": st.sampled_from(["en", "it", "de"]),
        "shards": st.integers(1, 3),
        "embeddings": st.sampled_from(["random", "skipgram"]),
        "recipes": st.sampled_from(["paper", "frugal"]),
        "seeds": st.integers(1, 2),
    }
)


@given(st.lists(blocks, min_size=1, max_size=2), blocks)
def test_a_cells_keys_do_not_depend_on_the_grid(grid, extra):
    before, after = jobs(changed("grid", grid)), jobs(changed("grid", [extra, *grid]))
    gathering = {"write_report", "keep_model", "score_meteor", "caption_baseline"}
    for folder, job in before.items():
        scale = job.rule == "score_system" and "seed" not in folder.name
        assert folder in after or job.rule in gathering or scale or "census" in folder.name


def test_recipes_that_differ_only_in_search_share_a_model():
    study = changed(
        "recipes.wide", TINY["recipes"]["paper"] | {"base": "paper", "search": {"beam": 9}}
    )
    study = changed("grid.0.recipes", ["paper", "wide"], study)
    assert new_phases(jobs(study), jobs(TINY)) == {"decode", *LAST}


def test_one_languages_settings_leave_the_others_alone():
    after = jobs(
        changed("languages.it", {"translator": {"kind": "azure"}, "text": {"kind": "shapes"}})
    )
    assert not [
        folder for folder in after.keys() - jobs(TINY).keys() if folder.name.startswith("en")
    ]


@pytest.mark.parametrize(
    ("split", "text", "retrains"),
    [
        ("test", "new", False),
        ("dev", "new", False),
        ("train", "old", False),
        ("train", "new", True),
    ],
)
def test_a_review_retrains_only_if_a_training_caption_changed(split, text, retrains):
    before, decisions = jobs(TINY), Decisions("tiny", "it")
    with decisions.lock():
        decisions.add([Decision(split=split, image="a.png", source="A", machine="old", text=text)])
    phases = new_phases(jobs(TINY), before)
    assert phases >= LAST
    assert ("train" in phases) == retrains


def test_own_files_count_by_their_bytes_and_not_their_place():
    def trainings(folder):
        source = {"kind": "own", "captions": f"{folder}/c.csv", "images": folder}
        return {
            job.key for job in jobs(changed("source", source)).values() if job.rule == "train_cell"
        }

    Path("here").mkdir()
    Image.new("L", (4, 4)).save("here/a.png")
    Path("here/c.csv").write_text("a.png,A dog")
    shutil.copytree("here", "there")
    assert trainings("here") == trainings("there")
    Image.new("L", (4, 4), 9).save("there/a.png")
    assert not trainings("here") & trainings("there")


def test_code_counts_without_its_comments_and_with_its_imports(tmp_path, monkeypatch):
    def digest(helper):
        (tmp_path / "stage.py").write_text("def f():\n    from didascalia.helper import g")
        (tmp_path / "helper.py").write_text(helper)
        code._read.cache_clear()
        return code.code_digest.__wrapped__("stage")

    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    plain = digest("def g(): return 0")
    assert digest('"""Help."""\ndef g():\n    """Why."""\n    return (0)  # so') == plain
    assert (
        len({plain, *(digest(f"def g(): return {value}") for value in ("1", "None", "''", "[]"))})
        == 5
    )


def test_the_library_imports_in_the_one_way_that_keys_follow():
    for file in code.PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            assert not any(name.startswith(("didascalia", "snakemake", "dvc")) for name in names)
            if isinstance(node, ast.ImportFrom):
                assert not node.level
                assert not node.module.startswith(("snakemake", "dvc"))


def test_dvcs_stages_follow_the_plan():
    stages = read_yaml(shipped("dvc.yaml"))["stages"]
    assert list(stages) == ["plan", *PHASES]

    def upstream(phase):
        direct = {Path(each).name for each in stages[phase]["deps"]} & PHASES.keys()
        return {phase}.union(*map(upstream, direct))

    for job in jobs(TINY).values():
        phase = PHASE_OF[job.rule]
        assert f"data/${{study}}/keys/{phase}.txt" in stages[phase]["deps"]
        assert {PHASE_OF[each.rule] for each in job.inputs} <= upstream(phase)


@pytest.mark.parametrize("name", read_yaml(shipped("params.yaml"))["studies"])
def test_every_published_study_has_a_plan(name):
    plan = Plan(*load_study(name, shipped("params.yaml")), java=True)
    assert len(plan.phase("decode")) > len(plan.cells)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (
            "recipes.paper.search.bean",
            5,
            r"recipes\.paper\.search: unknown key `bean`. Did you mean `beam`",
        ),
        ("recipes.paper.search.beam", "wide", r"search\.beam: .*integer.*'wide'"),
        ("grid.0.embeddings", ["skip-gram"], r"grid\.0\.embeddings\.0: .*'skipgram'"),
        ("grid.0.recipes", ["fruggal"], "Did you mean `frugal`"),
        ("grid.0.languages", ["Italian"], r"languages\.0: .*language code.*Italian"),
        ("grid.0.shards", [4], "asks for 4 shards, but 120 training pairs make 3"),
        ("languages.it.existing", "mscoco", r"it\.existing: .*neither a file nor"),
        ("source.kind", "cocco", r"source: .*'coco'"),
    ],
)
def test_a_mistake_in_the_settings_is_named(path, value, message):
    write_params(Path(), changed(path, value))
    with pytest.raises(DidascaliaError, match=rf"^params\.yaml: studies\.tiny.*{message}"):
        load_study()


def test_yaml_is_read_as_dvc_reads_it():
    grid = "grid: {languages: [no], shards: 1}, recipes: {frugal: {training: {rate: 2e-05}}}"
    Path("params.yaml").write_text(
        f"study: s\nstudies: {{s: {{source: {{kind: flickr8k}}, {grid}}}}}"
    )
    study = load_study()[1]
    assert (study.cells()[0].language, study.recipe("frugal").training.rate) == ("no", 2e-5)
    assert study.recipe("frugal").training.optimizer == "adamw"


@pytest.mark.parametrize(
    "text", ["study: " + "9" * 5000, "study: 2020-13-45", "a: [", "\0"], ids=len
)
def test_yaml_that_cannot_be_read(text):
    Path("params.yaml").write_text(text)
    with pytest.raises(DidascaliaError, match=r"^params\.yaml"):
        load_study()
