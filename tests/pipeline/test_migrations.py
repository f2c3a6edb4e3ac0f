from pathlib import Path

from didascalia.pipeline.migrations import CURVES_TEMPLATE, STAGES, upgrade_stages
from didascalia.storage.files import write_text

RELEASED = Path(__file__).parents[1] / "formats/1/project/dvc.yaml"


def test_upgrading_the_stages_leaves_the_users_plot_and_template_alone():
    mine = "      - mine.csv: {cache: false, template: scatter, x: epoch, y: accuracy}\n"
    write_text(STAGES, RELEASED.read_text() + mine)
    write_text(CURVES_TEMPLATE, "mine")
    upgrade_stages()
    assert STAGES.read_text().endswith(f"{CURVES_TEMPLATE}, x: epoch, y: dev_loss}}\n{mine}")
    assert CURVES_TEMPLATE.read_text() == "mine"
