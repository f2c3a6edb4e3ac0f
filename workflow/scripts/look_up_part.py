from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.translate import look_up

    job.run(look_up)
