from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.models.vlm.drafts import draft_captions

    del job.arguments["identity"]  # only for the key
    job.run(draft_captions)
