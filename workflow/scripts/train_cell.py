from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.training.train import train

    job.run(train, vectors=snakemake.input.vectors or None)
