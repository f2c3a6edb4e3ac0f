from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.borrowing import borrow_pairs

    del job.arguments["downloads"]  # the source finds them in the cache
    job.run(borrow_pairs)
