from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.vlm.extract import encode_tokens

    job.run(encode_tokens)
