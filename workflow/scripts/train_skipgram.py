from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.embeddings.skipgram import train_skipgram

    job.run(train_skipgram)
