from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.test_sets import read_test_set

    del job.arguments["downloads"]  # the source finds them in the cache
    job.run(read_test_set)
