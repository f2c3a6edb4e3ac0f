from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.parts import build_corpus

    del job.arguments["downloads"]  # the source finds them in the cache
    job.run(build_corpus)
