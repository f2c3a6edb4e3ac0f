# snakemake --profile profiles/slurm
# Each rule declares its memory, time and GPU. Put your site's own values below.
executor: slurm
jobs: 64
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
# default-resources:
#   slurm_account: ...
#   slurm_partition: ...
# set-resources:
#   train_cell: {slurm_partition: gpu, runtime: 30}
