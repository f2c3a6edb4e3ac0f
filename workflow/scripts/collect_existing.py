from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.existing import collect

    del job.arguments["local_copies"]  # only for the key
    job.run(collect)
