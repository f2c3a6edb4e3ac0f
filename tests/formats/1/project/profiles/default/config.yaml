# Snakemake reads this by itself. It outranks any other profile, so it holds nothing about executors.
cores: all
keep-going: true         # one failed cell does not stop the others
rerun-triggers: mtime    # a change of settings or code shows in the paths
ignore-incomplete: true  # outputs appear whole or not at all
nolock: true             # the workflow has a lock that a killed run gives up
scheduler: greedy
quiet: [rules, progress, host]  # jobs report for themselves
