from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.training.train import train

    inputs = snakemake.input
    job.run(train, vectors=inputs.vectors or None, word_vectors=inputs.word_vectors or None)
