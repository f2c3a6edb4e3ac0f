import sys
from pathlib import Path

from didascalia.errors import exit_status
from didascalia.pipeline.publish import publish

results, findings = Path(snakemake.params.results), Path(snakemake.input.findings)
models = [Path(folder) for folder in snakemake.input.models]
sys.exit(exit_status(lambda: publish(results, findings, models, snakemake.params.lock)))
