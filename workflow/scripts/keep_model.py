from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.pipeline.export import keep_best

    del job.arguments["systems"]  # the entries say which folder is whose
    job.run(keep_best)
