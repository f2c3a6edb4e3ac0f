import tomllib
from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import ModelCard
from ruamel.yaml import YAML


def test_the_hubs_client_reads_a_models_card(finished):
    card = ModelCard.load(finished.scores.parent / "models/it/README.md")
    assert (card.data.language, card.data.pipeline_tag) == ("it", "image-to-text")
    assert card.data.base_model is None  # the tiny study's encoder is no model of the Hub's
    scores = {result.metric_type: result.metric_value for result in card.data.eval_results}
    row = pd.read_csv(finished.scores).set_index("language").loc["it"]
    assert scores["cider"] == pytest.approx(row["dev_cider"], abs=0.06)
    assert card.text.lstrip().startswith("# Image captioner (it)")


def test_what_a_user_writes_on_a_card_outlasts_the_next_run(project):
    card = Path("results/tiny/models/en/README.md")
    card.write_text(card.read_text().replace("\ntags:", "\nlicense: cc-by-4.0\ntags:"))
    assert "identical" in project.run("didascalia verify --stored")
    card.write_text(card.read_text() + "\nWith thanks to the museum.\n")
    project.change("recipes.paper.search.beam", 2)
    project.run("snakemake")
    assert ModelCard.load(card).data.license == "cc-by-4.0"
    (edited,) = card.parent.glob("README.edited-*.md")
    assert "With thanks to the museum." in edited.read_text()


def test_the_citation_file_is_of_this_release():
    root = Path(__file__).parents[2]
    citation = YAML().load(root / "CITATION.cff")
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
