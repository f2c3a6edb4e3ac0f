from pathlib import Path

from didascalia.pipeline.job import Job

with Job(snakemake) as job:
    from didascalia.data.translation.translate import estimate_cost, translate
    from didascalia.data.translation.translators import Azure

    params = snakemake.params
    if isinstance(params.translator, Azure):
        estimate_cost(
            [Path(snakemake.input.captions)], params.translator, params.source, params.target
        )
    job.run(translate)
