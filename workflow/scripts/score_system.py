from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.systems import score_system

    del job.arguments["metrics"]  # only for the key
    job.run(score_system, captions=snakemake.input.captions or None)
