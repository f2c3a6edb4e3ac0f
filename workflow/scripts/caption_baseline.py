from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.baselines import write_baseline

    job.run(write_baseline)
