from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.systems import score_meteor

    job.run(score_meteor)
