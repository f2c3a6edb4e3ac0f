from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.translation_quality import rate_translator

    job.run(rate_translator)
