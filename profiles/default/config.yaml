# Snakemake reads this by itself. It outranks any other profile, so it holds nothing about executors.
__use_yte__: true
__definitions__:
  - from didascalia.pipeline.flow import profile_cores
cores: ?profile_cores()  # `cores` in local.yaml, or else all
keep-going: true         # one failed cell does not stop the others
rerun-incomplete: true   # for your own rules: didascalia's outputs appear whole or not at all
scheduler: greedy
quiet: [progress, host]  # didascalia has its own display
