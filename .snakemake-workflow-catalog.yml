usage:
  software-stack-deployment:  # the jobs run in the environment that has didascalia and Snakemake
    conda: false
    apptainer: false
    apptainer+conda: false
  report: true
