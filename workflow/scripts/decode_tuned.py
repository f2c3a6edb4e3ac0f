from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.vlm.decode import decode

    job.run(decode, workers=max(1, snakemake.threads // snakemake.params.compute.threads))
