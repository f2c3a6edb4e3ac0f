from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.data.corpus.parts import cut
from didascalia.models.kinds import recipe_from
from didascalia.pipeline.study import Study, load_study
from support.projects import changed, own_data, write_params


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
        ("recipes.paper.search", {"steps": 9, "max_length": 9}, "unknown key `steps`"),
        ("source.kind", "cocco", r"Did you mean `coco`"),
        ("grid.0.sweep", {"beam": [1]}, r"grid\.0\.sweep: `beam` does not name a recipe's"),
        ("grid.0.sweep", {"search.beam": []}, r"sweep\.search\.beam: .*at least 1"),
        ("grid.0.sweep", {"search.bean": [1]}, "sweep of `paper`.*Did you mean `beam`"),
        ("grid.0.sweep", {"serch.beam": [1]}, "sweep of `paper`.*Did you mean `search`"),
        ("grid.0.sweep", {"search.beam": [2, 0]}, r"sweep of `paper`.*search\.beam: .*not 0"),
        ("recipes.wide", {"base": "papre"}, "`wide` has the unknown base.*Did you mean `paper`"),
        ("recipes", {"a": {"base": "b"}, "b": {"base": "a"}}, "itself: `a` on `b` on `a`"),
        (
            "recipes",
            {"child": {"base": "a"}, "a": {"base": "paper", "search": {"bean": 1}}},
            r"recipes\.a\.search: unknown key `bean`",
        ),
        ("test_sets", {"captions": "a.csv", "images": "."}, "as `NAME: {captions: FILE"),
        ("test_sets.a", {"captions": "a.csv", "images": ".", "test": 0.3}, "no use for `test`"),
        ("test_sets.test", "flickr8k", "`test` is a split of the source"),
        ("test_sets.other", {"images": "."}, r"test_sets\.other: the key `captions` is missing"),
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
def test_the_older_names_of_settings_mean_the_same(recipe):
    def study(rate, length, pivot):
        own = {"training": {rate: 0.5}, "search": {length: 7}}
        swept = changed(
            "grid.0.sweep", {f"training.{rate}": [1]}, changed(f"recipes.{recipe}", own)
        )
        write_params(Path(), changed(f"languages.it.{pivot}", False, swept))
        return load_study()[1]

    newer = study("learning_rate", "max_length", "pivot_baseline")
    assert newer == study("rate", "steps", "rival")
    assert newer.recipe(recipe).search.max_length == 7


def test_all_shards_leave_no_pair_out_and_a_number_says_how_many_it_does():
    write_params(Path(), changed("grid.0.shards", "all", changed("corpus.shard_size", 55)))
    study = load_study()[1]
    assert [cell.shards for cell in study.cells()] == [3, 1]
    assert (study.unused_pairs("en"), study.unused_pairs("it")) == (0, 65)
    parts = cut(study.source.load(), study.corpus)
    assert [len(parts[f"shard-00{n}"]) for n in (1, 2, 3)] == [55, 55, 10]


def test_a_sweep_gives_a_cell_for_each_combination_and_changes_nothing_else():
    sweep = {"training.learning_rate": [0.01, 0.003], "encoder.name": ["a/b", "a_b"]}
    block = {"languages": "en", "shards": 1, "recipes": "paper", "seeds": [1, 2], "sweep": sweep}
    study = Study.model_validate(
        changed("grid", block, changed("recipes.paper.training.learning_rate", 9))
    )
    recipes = [study.recipe(cell.recipe) for cell in study.cells()]
    assert [(recipe.training.learning_rate, recipe.encoder.name) for recipe in recipes] == [
        (rate, name) for rate in (0.01, 0.003) for name in ("a/b", "a_b") for _seed in (1, 2)
    ]
    assert {(recipe.decoder.width, recipe.training.epochs) for recipe in recipes} == {(16, 40)}
    assert len({cell.name for cell in study.cells() if "/" not in cell.name}) == 8


def test_a_recipe_builds_on_another_but_a_presets_name_is_the_preset():
    recipes = {
        "third": {"base": "second", "training": {"learning_rate": 0.3}},
        "second": {"base": "first", "search": {"beam": 2}},
        "first": {
            "base": "frugal",
            "training": {"learning_rate": 0.1, "epochs": 7},
            "search": {"beam": 1},
        },
        "frugal": {"decoder": {"width": 8}},
    }
    spelt_out = {"training": {"learning_rate": 0.3, "epochs": 7}, "search": {"beam": 2}}
    study = Study.model_validate(changed("recipes", recipes))
    assert study.recipe("third") == recipe_from({"base": "frugal"} | spelt_out)
    assert study.recipe("third").decoder.width == 256


def test_a_file_is_a_test_set_as_a_whole_unless_it_names_its_test_split():
    files = own_data(Path("photos"), 20)
    sets = {"other": {"captions": files["captions"], "images": files["images"]}, "drawn": "shapes"}
    study = Study.model_validate(changed("source.language", "en-GB", changed("test_sets", sets)))
    assert [source.language for source in study.test_sets.values()] == ["en-GB", "en"]
    assert len(study.test_sets["other"].test_captions()) == 20
    assert {caption.image[:4] for caption in study.test_sets["drawn"].test_captions()} == {"test"}
    Path(files["captions"]).write_text(
        "image,caption,split\n0.png,A star.,train\n1.png,A ring.,test\n"
    )
    assert [caption.text for caption in study.test_sets["other"].test_captions()] == ["A ring."]


def test_cocos_overlapping_splits_are_not_mixed():
    study = changed("source", {"kind": "coco", "split": "im2txt"})
    Study.model_validate(study | {"test_sets": {"same": {"kind": "coco", "split": "im2txt"}}})
    for other in ("coco", {"kind": "coco", "split": "karpathy"}):
        with pytest.raises(ValueError, match="COCO's splits overlap"):
            Study.model_validate(study | {"test_sets": {"other": other}})


def test_only_the_source_says_what_a_duplicate_is():
    sets = {"other": {"kind": "flickr8k", "duplicates": "identical"}}
    with pytest.raises(ValueError, match="Move it under `source`"):
        Study.model_validate(changed("test_sets", sets))


def test_a_sweep_reaches_a_plugins_settings_through_a_base_recipe(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    plugin = "transformer:Transformer"
    recipes = {
        "mine": {"base": "frugal", "decoder": {"kind": plugin, "width": 64}},
        "calm": {"base": "mine", "decoder": {"dropout": 0.1}},
    }
    block = {"languages": "en", "shards": 1}
    grid = [
        block | {"recipes": "calm", "sweep": {"decoder.layers": [1, 3]}},
        block | {"recipes": "frugal", "sweep": {"decoder.kind": ["attentive", plugin]}},
    ]
    study = Study.model_validate(changed("grid", grid, changed("recipes", recipes)))
    assert [study.recipe(cell.recipe).decoder.model_dump() for cell in study.cells()] == [
        {"kind": plugin, "width": 64, "dropout": 0.1, "layers": 1},
        {"kind": plugin, "width": 64, "dropout": 0.1, "layers": 3},
        {"kind": "attentive", "width": 256, "dropout": 0.4},
        {"kind": plugin, "width": 192, "dropout": 0.2, "layers": 2},
    ]
