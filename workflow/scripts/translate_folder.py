from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.translate import translate

    job.run(translate)
