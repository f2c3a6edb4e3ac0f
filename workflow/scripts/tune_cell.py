from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.vlm.train import tune

    job.run(tune)
