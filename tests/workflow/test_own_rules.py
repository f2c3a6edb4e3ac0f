"""A user's rules beside ours behave as in any workflow."""

import os
import shlex
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest

from didascalia.pipeline.flow import shipped
from didascalia.storage.yaml_files import read_yaml
from support.projects import rules


def append(text):
    with Path("Snakefile").open("a") as file:
        file.write(text)


def replace(old, new):
    Path("Snakefile").write_text(Path("Snakefile").read_text().replace(old, new))


GREETING = """
rule greet:
    input: "results/tiny/scores.csv"
    output: "{language}.txt"
    params: name=config.get("name", "Ada")
    shell: "echo hello {params.name} > {output}"

onstart:
    print("My start.")

onerror:
    print("My error.")
"""


def test_a_change_reruns_their_rule_and_not_ours_and_the_handlers_are_theirs(project):
    append(GREETING)
    for output in project.outputs("*/*.*/.snakemake_timestamp"):
        os.utime(output, (1, 1))  # older than our scripts, as after an upgrade
    assert not project.computed("snakemake fr.txt")  # not one of the study's languages
    assert Path("fr.txt").read_text() == "hello Ada\n"
    project.run("snakemake fr.txt --config name=Bob")
    assert Path("fr.txt").read_text() == "hello Bob\n"
    replace("hello", "goodbye")
    project.run("snakemake fr.txt --config name=Bob")
    assert Path("fr.txt").read_text() == "goodbye Bob\n"

    replace("echo goodbye", "false")
    said = project.run("snakemake fr.txt -R keep_model", fails=True)
    for part in ("My start.", "[keep_model en] done", "Error in rule greet", "My error."):
        assert part in said
    assert "rule keep_model" not in said
    assert "may have run out" not in said
    assert "Did you mean `study`" in project.run("snakemake --config stduy=tiny", fails=True)


SLOW = """
rule slow:
    output: "slow.txt"
    shell: "echo half > {output}; until [ -e go ]; do :; done; echo whole >> {output}"
"""


def test_what_their_killed_job_left_is_not_taken_for_finished(project):
    append(SLOW)
    with project.start("snakemake slow") as process:
        while not Path("slow.txt").exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    Path("go").touch()
    assert "--unlock" in project.run("snakemake slow", fails=True)
    project.run("snakemake --unlock")
    project.run("snakemake slow")
    assert Path("slow.txt").read_text() == "half\nwhole\n"


MODULE = """
from didascalia.pipeline.flow import shipped

configfile: shipped("config/config.yaml")

module didascalia:
    snakefile: shipped("workflow/Snakefile")
    config: config

use rule * from didascalia as ours_*

use rule keep_model from didascalia as ours_keep_model with:
    priority: 5

rule train:
    input: "results/tiny/scores.csv", lambda w: didascalia.made("copy_part", part="dev")
    output: touch("trained")
"""


def test_the_workflow_is_a_module_under_other_names_and_needs_no_profile(project):
    scores = project.scores.read_bytes()
    Path("Snakefile").write_text(MODULE)
    shutil.rmtree("profiles")
    jobs = project.computed("snakemake --cores 2 -R train ours_keep_model")
    assert jobs == {"keep_model en", "keep_model it"}
    assert Path("trained").exists()
    assert project.scores.read_bytes() == scores

    replace("    config:", '    prefix: "elsewhere"\n    config:')
    assert "Take the `prefix` out" in project.run("snakemake -n", fails=True)


CAPTIONER = """
from didascalia.data.captions import read_captions

rule caption:
    input: "sentence.txt", lambda w: made("copy_part", part="test")
    output: "theirs.csv"
    run:
        images, text = {c.image for c in read_captions(Path(input[1]))}, open(input[0]).read()
        Path(output[0]).write_text("".join(f"{image},{text}\\n" for image in sorted(images)))
"""


def test_their_rule_makes_a_systems_file_and_its_scores_follow_it(project):
    def cider():
        return pd.read_csv("results/tiny/tables/en_main.csv", index_col=0).loc["theirs"].max()

    append(CAPTIONER)
    project.change("systems.theirs", {"language": "en", "file": "theirs.csv"})
    Path("sentence.txt").write_text("Nothing like it.")
    scoring = {"read_outside", "score_outside", "write_findings"}
    assert rules(project.computed()) == scoring
    assert cider() == 0

    Path("sentence.txt").write_text("A red circle on a white background.")
    project.run("didascalia plan")  # as `dvc repro` begins
    assert rules(project.computed()) == scoring
    assert cider() > 0
    for folder in project.outputs("read_outside/*")[:2]:
        is_planned = folder.name in Path("data/tiny/keys/decode.txt").read_text()
        assert is_planned == ("red circle" in (folder / "captions.jsonl").read_text())


COUNTING = """
rule count:
    threads: 99
    shell: "echo It has {threads}."
"""


@pytest.mark.parametrize(
    ("local", "options", "said"),
    [
        ("cores: 7", "", "It has 7."),
        ("cores: 7", "--cores 5", "It has 5."),
        ("cores: none", "", "error: local.yaml: cores"),
    ],
)
def test_local_yaml_gives_the_cores_unless_the_command_does(project, local, options, said):
    append(COUNTING)
    Path("local.yaml").write_text(local)
    assert said in project.run(f"snakemake count {options}", fails="error" in said)


def test_the_workflow_catalogue_finds_what_it_asks_of_a_standardized_workflow(project):
    assert shipped("config/README.md").exists()
    assert read_yaml(shipped(".snakemake-workflow-catalog.yml"))["usage"]["report"] is True
    command = ["snakemake", "--dry-run", "--snakefile", str(shipped("workflow/Snakefile"))]
    assert ["report", "1"] in map(str.split, project.run(shlex.join(command)).splitlines())


def test_a_config_key_that_no_rule_can_be_meant_for_is_refused(project):
    assert "--config beam: unknown key" in project.run("snakemake --config beam=5", fails=True)
