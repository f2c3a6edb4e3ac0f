from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.embeddings.text import gather_text

    job.run(gather_text)
