from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.systems import score_system

    job.run(score_system, captions=snakemake.input.captions or None)
