from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.overlay import share_references

    job.run(share_references)
