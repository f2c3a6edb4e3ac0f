from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.overlay import corpus_statistics

    job.run(corpus_statistics)
