from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.encoders.extract import extract

    job.run(extract)
