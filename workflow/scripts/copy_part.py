from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.corpus.parts import copy_part

    job.run(copy_part)
