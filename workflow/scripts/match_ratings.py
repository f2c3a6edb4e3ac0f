from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.ratings import match_ratings

    job.run(match_ratings)
