from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.data.corpus.parts import cut
from didascalia.pipeline.study import Study, load_study
from support.projects import changed, write_params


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
        ("recipes.paper.search", {"steps": 9, "max_length": 9}, "`steps` is `max_length`"),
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
    assert (study.cells()[0].language, study.recipe("frugal").training.learning_rate) == (
        "no",
        2e-5,
    )
    assert study.recipe("frugal").training.optimizer == "adamw"


@pytest.mark.parametrize(
    "text", ["study: " + "9" * 5000, "study: 2020-13-45", "a: [", "\0"], ids=len
)
def test_yaml_that_cannot_be_read(text):
    Path("params.yaml").write_text(text)
    with pytest.raises(DidascaliaError, match=r"^params\.yaml"):
        load_study()


@pytest.mark.parametrize("recipe", ["paper", "frugal"])
def test_the_older_names_of_settings_mean_the_same_and_are_the_stored_ones(recipe):
    def study(rate, length, pivot):
        own = {"training": {rate: 0.5}, "search": {length: 7}}
        return Study.model_validate(
            changed(f"languages.it.{pivot}", False, changed(f"recipes.{recipe}", own))
        )

    newer = study("learning_rate", "max_length", "pivot_baseline")
    assert newer == study("rate", "steps", "rival")
    assert newer.recipe(recipe).search.max_length == 7
    assert newer.model_dump()["recipes"][recipe]["training"]["rate"] == 0.5


def test_all_shards_leave_no_pair_out_and_a_number_says_how_many_it_does():
    write_params(Path(), changed("grid.0.shards", "all", changed("corpus.shard_size", 55)))
    study = load_study()[1]
    assert [cell.shards for cell in study.cells()] == [3, 1]
    assert (study.unused_pairs("en"), study.unused_pairs("it")) == (0, 65)
    parts = cut(study.source.load(), study.corpus)
    assert [len(parts[f"shard-00{n}"]) for n in (1, 2, 3)] == [55, 55, 10]
