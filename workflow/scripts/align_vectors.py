from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.embeddings.align import align
    from didascalia.data.embeddings.skipgram import FILE

    if skipgram := job.arguments.pop("skipgram"):
        job.arguments["vectors"] = f"{skipgram}/{FILE}"
    job.run(align)
