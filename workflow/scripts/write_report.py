from pathlib import Path

from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.report.build import write_report

    inputs = dict(snakemake.params.items())
    inputs["meteor"] = snakemake.input.meteor or None
    inputs["photographs"] = {Path(folder).stem: folder for folder in snakemake.input.photographs}
    job.arguments = {"inputs": inputs}
    job.run(write_report)
