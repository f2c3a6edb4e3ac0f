"""What the Snakemake rules call: study settings, keys, running one job, and publishing."""
