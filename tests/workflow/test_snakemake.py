"""The real `snakemake` on a tiny study."""

import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from didascalia.pipeline.flow import shipped
from didascalia.storage.files import read_json
from support.projects import TINY, rules


def test_a_run_ends_with_the_tables_and_says_how_to_get_meteor(finished):
    output, scores = (finished.folder / "output.txt").read_text(), pd.read_csv(finished.scores)
    for part in (
        "Scores in en",
        "Scores in it",
        "synthetic",
        "default-jre-headless",
        "results/tiny/",
    ):
        assert part in output
    columns = "language shards embedding recipe seed pairs bleu4 meteor rouge_l cider"
    assert list(scores)[:10] == columns.split()
    assert scores.iloc[1, :6].tolist() == ["it", 1, "skipgram", "paper", 1, 40]
    assert (scores["cider"] > 10).all()
    assert scores["meteor"].isna().all()
    provenance = read_json(finished.scores.with_name("provenance.json"))
    assert {"torch", "gensim", "pycocoevalcap"} <= provenance["libraries"].keys()
    assert provenance["data"]
    assert provenance["hardware"]
    assert set(scores["precision"]) == {"float32"}
    metrics = read_json(finished.scores.with_name("metrics.json"))
    assert list(metrics["dev_cider"].values()) == scores["dev_cider"].round(2).tolist()


def test_a_new_beam_re_runs_only_what_follows_and_going_back_is_free(project):
    scores = project.scores.read_bytes()
    project.change("recipes.paper.search.beam", 1)
    assert rules(project.computed()) == {
        "decode_cell",
        "score_system",
        "keep_model",
        "write_findings",
    }
    project.change("recipes.paper.search.beam", 3)
    assert not project.computed()
    assert project.scores.read_bytes() == scores

    assert "7 old outputs" in project.run("didascalia prune")
    assert len(project.outputs("decode_cell/*")) == 4
    project.run("didascalia prune --delete")
    assert len(project.outputs("decode_cell/*")) == 2
    assert not project.computed("snakemake --report report.zip")


def test_a_new_shard_count_seed_and_language_compute_only_what_is_new(project):
    more = [{"languages": "en", "shards": 2}, {"languages": "en", "shards": 1, "seeds": 2}]
    more.append({"languages": "it-again", "shards": 1})
    project.change("grid", TINY["grid"] + [block | {"recipes": "paper"} for block in more])
    project.change("languages.it-again", {"existing": "shapes"})
    jobs = project.computed("snakemake train")
    assert {job for job in jobs if "it-again" not in job} == {
        "copy_part shard-002",
        "check_photographs shard-002",
        "encode_part pixels-shard-002",
        "train_cell en-2-random-paper-seed1",
        "train_cell en-1-random-paper-seed2",
    }
    assert "train_cell it-again-1-random-paper-seed1" in jobs


def test_a_forced_job_carries_downstream_and_a_missing_one_is_not_missed(project):
    (decoded,) = project.outputs("decode_cell/en*")
    shutil.rmtree(project.outputs("count_words/it*")[0])
    assert project.computed(f"snakemake -R {decoded.relative_to(project.folder)}") == {
        *(f"{rule} en-1-random-paper-seed1" for rule in ("decode_cell", "score_system")),
        *("keep_model en", "write_findings findings"),
    }
    assert "write_findings" in project.run("snakemake -n -R train")


def test_an_output_that_is_made_again_leaves_those_made_from_it_earlier_alone(project):
    shutil.rmtree(project.outputs("encode_part/*-test.*")[0])
    shutil.rmtree("data/tiny/.kept")
    (decoded,) = project.outputs("decode_cell/en*/captions.jsonl")
    inode = decoded.stat().st_ino
    assert project.computed("snakemake features decode") == {"encode_part pixels-test"}
    assert decoded.stat().st_ino == inode


def test_a_forced_run_that_stops_early_leaves_no_scores_of_the_model_that_it_replaced(project):
    assert rules(project.computed("snakemake train -R train")) == {"train_cell"}
    project.run("didascalia plan")  # which would bring back any backup
    for rule in ("decode_cell", "score_system", "keep_model", "write_findings"):
        assert not project.outputs(f"{rule}/*")
    assert project.outputs("caption_baseline/*")


OWN_RULE = """
rule mine:
    input: "results/tiny/scores.csv", "results/tiny/captions.csv", "results/tiny/models/en"
    output: "mine.csv"
    shell: 'echo "$(< {input[0]})" > {output}'
"""


def test_a_users_rule_builds_what_it_needs_and_follows_the_results(project):
    with Path("Snakefile").open("a") as file:
        file.write(OWN_RULE)
    both = project.scores.read_text()
    Path("results/tiny/tables/mine.csv").write_text("theirs")
    project.change("grid", TINY["grid"][0])
    assert project.computed("snakemake mine") == {"write_findings findings"}
    assert Path("mine.csv").read_text() == project.scores.read_text() != both
    assert "Nothing to be done" in project.run("snakemake mine")

    assert "results/tiny/models/it is not from today's grid" in project.run("snakemake")
    assert Path("results/tiny/tables/mine.csv").exists()
    assert not Path("results/tiny/tables/it-paper.csv").exists()

    project.change("grid", TINY["grid"])
    assert not project.computed("snakemake mine")
    assert Path("mine.csv").read_text() == both


def test_results_match_the_outputs_after_git_has_restored_them(project):
    project.change("grid", TINY["grid"][0])
    project.run("snakemake")
    for command in ("git init", "git add --all", "git commit --message english"):
        project.run(command)
    project.change("grid", TINY["grid"])
    project.run("snakemake")
    project.run("git restore .")
    assert "differs" in project.run("didascalia verify --stored", fails=True)
    project.run("snakemake")
    assert "results" not in project.run("git status --porcelain")
    assert "identical" in project.run("didascalia verify --stored")


def test_a_changed_sentence_of_the_report_runs_no_keyed_job(project):
    for name in ("src", "workflow"):
        shutil.copytree(shipped(name), project.folder.parent / name)
    words = project.folder.parent / "src/didascalia/report/render/verdict.py"
    words.write_text(words.read_text().replace("What would help most", "The best next step"))
    project.variables["PYTHONPATH"] = str(words.parents[3])
    planned = re.findall(r"(?m)^(\w+) +\d+$", project.run("snakemake -n"))
    assert set(planned) == {"publish", "report", "total"}
    assert "identical" in project.run("didascalia verify --stored")
    assert not project.computed()
    for page in ("README.md", "report.html", "models/en/README.md"):
        assert "The best next step" in Path("results/tiny", page).read_text()
    assert "identical" in project.run("didascalia verify --stored")
    assert not [*Path("results/tiny/models").glob("*/README.edited*")]


def test_jobs_run_from_an_environment_whose_path_has_a_space(project):
    Path("my env").symlink_to(sys.prefix)
    assert "Scores in en" in project.run("'my env/bin/python' -m snakemake")


def test_a_mistake_is_named_before_any_job(project):
    project.change("grid", {"languages": "en", "shards": 99})
    assert "error: params.yaml: studies.tiny.grid asks for 99 shards" in project.run(
        "snakemake", fails=True
    )


@pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")
def test_meteor_is_filled_in_once_java_is_there(project):
    before = pd.read_csv(project.scores)
    project.java = True
    assert rules(project.computed()) == {
        "score_system",
        "score_baseline",
        "score_meteor",
        "keep_model",
        "write_findings",
    }
    after = pd.read_csv(project.scores)
    assert (after["meteor"] > 5).all()
    assert after["meteor_own"].notna().tolist() == [False, True]
    assert after["cider"].tolist() == before["cider"].tolist()
