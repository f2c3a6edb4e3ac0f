from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.utils.download.fetch import download

    del job.arguments["source"]  # only to be held against the lock
    job.run(download)
