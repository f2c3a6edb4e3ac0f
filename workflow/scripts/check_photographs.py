from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.photographs import check_photographs

    job.run(check_photographs)
