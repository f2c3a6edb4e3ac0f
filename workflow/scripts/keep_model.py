from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.evaluation.report.keeping import keep_best

    del job.arguments["systems"]  # the entries say which folder is whose
    job.run(keep_best)
