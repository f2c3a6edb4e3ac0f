rule train_cell:
    """Train one cell's model. A killed job goes on from its checkpoint."""
    input: inputs
    output: directory(flow.output("train_cell"))
    log: flow.log("train_cell")
    priority: lambda wildcards, input: len(input)  # or the largest cell may end the run alone
    threads: flow.threads
    resources: mem_mb=4000, runtime=720, gpu=flow.gpu
    shell: flow.command


rule train:
    input: phase("train")
    localrule: True
