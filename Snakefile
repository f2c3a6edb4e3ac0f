# `snakemake` runs the study that params.yaml picks; `snakemake --config study=NAME` runs another.
# The rules are in didascalia's workflow/ folder, which is installed with the package.
from didascalia.pipeline.flow import shipped


include: shipped("workflow/study.smk")


workflow.default_target = "report"
