from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.overlay import apply_reviews

    job.run(apply_reviews)
