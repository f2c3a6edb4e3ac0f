from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.outside import read_outside

    job.run(read_outside)
