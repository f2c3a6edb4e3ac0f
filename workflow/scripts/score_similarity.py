from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.similarity import score_similarity

    job.run(score_similarity)
