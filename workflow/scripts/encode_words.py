from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.encoders.words import encode_words

    job.run(encode_words)
