from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.utils.download.fetch import download

    job.run(download)
