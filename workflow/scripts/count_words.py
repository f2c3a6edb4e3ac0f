from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.text.vocabulary import build_vocabulary

    job.run(build_vocabulary)
