from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.overlay import choose_references

    job.run(choose_references)
