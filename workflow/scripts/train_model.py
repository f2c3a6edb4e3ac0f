from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.plugin import train_model

    job.run(train_model)
