from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.test_sets import screen_test_set

    job.run(screen_test_set)
