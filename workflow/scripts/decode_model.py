from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.plugin import decode_model

    job.run(decode_model)
