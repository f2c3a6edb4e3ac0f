import sys
from pathlib import Path

from didascalia.errors import exit_status
from didascalia.pipeline.publish import publish, record_digests

results, report = Path(snakemake.params.results), Path(snakemake.input.report)
models = [Path(folder) for folder in snakemake.input.models]
sys.exit(
    exit_status(lambda: publish(results, report, models))
    or exit_status(lambda: record_digests(results, report, models, snakemake.params.lock))
)
