from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.net.fetch import download

    del job.arguments["source"]  # only to be held against the lock
    job.run(download)
