# snakemake --profile profiles/slurm
# Each rule that is submitted declares its memory, time and GPU. Put your site's own values below.
executor: slurm
jobs: 64
latency-wait: 60
slurm-init-seconds-before-status-checks: 5
# default-resources:
#   slurm_account: ...
#   slurm_partition: ...
# set-resources:  # the rules that ask for a GPU
#   encode_part: {slurm_partition: gpu}
#   encode_words: {slurm_partition: gpu}
#   train_cell: {slurm_partition: gpu}
#   decode_cell: {slurm_partition: gpu}
#   describe_photographs: {slurm_partition: gpu}
#   draft_captions: {slurm_partition: gpu}
#   score_similarity: {slurm_partition: gpu}
