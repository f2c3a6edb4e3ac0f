from pathlib import Path

import pytest
from PIL import Image

from didascalia.data.readers import read_pairs
from didascalia.models.drafts import first_sentence


@pytest.mark.parametrize(
    ("answer", "caption"),
    [
        (" a dog. It is brown.", "A dog."),
        (" a sign that says 3.5 km", "A sign that says 3.5 km."),
        (" a table with cups, plates,\nforks, kni", "A table with cups, plates, forks."),
    ],
)
def test_a_draft_is_one_sentence(answer, caption):
    assert first_sentence(answer) == caption


@pytest.mark.slow
def test_smolvlm_drafts_in_a_form_that_init_reads(didascalia):
    Image.new("RGB", (64, 64), "red").save("plain.png")
    status, out, _ = didascalia(
        "caption", "--model", "HuggingFaceTB/SmolVLM-256M-Instruct", "plain.png"
    )
    Path("drafts.tsv").write_text(out)
    (pair,) = read_pairs(Path("drafts.tsv")).pairs
    assert (status, pair.image) == (0, "plain.png")
    assert "red" in pair.text.lower()
