from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.borrowing import add_pairs

    job.run(add_pairs)
