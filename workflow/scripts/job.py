"""Run a keyed job. Its rule's `stage` names the function that does the work."""

from didascalia.pipeline.job import Job
from didascalia.settings.plugins import load_class

with Job(snakemake) as job:
    job.run(load_class(f"didascalia.{snakemake.params.stage}"))
