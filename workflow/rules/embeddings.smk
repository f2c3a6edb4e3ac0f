rule gather_text:
    """Stream unpaired text up to its budget of words."""
    input: inputs
    output: directory(flow.output("gather_text"))
    log: flow.log("gather_text")
    threads: 1
    resources: mem_mb=1000, runtime=240
    shell: flow.command


rule train_skipgram:
    """Learn word vectors from it, on one thread so that runs agree."""
    input: inputs
    output: directory(flow.output("train_skipgram"))
    log: flow.log("train_skipgram")
    priority: 1000  # long, and many cells wait for it
    threads: 1
    resources: mem_mb=3000, runtime=600
    shell: flow.command


rule align_vectors:
    """Pick out a vocabulary's vectors."""
    input: inputs
    output: directory(flow.output("align_vectors"))
    log: flow.log("align_vectors")
    threads: 1
    resources: mem_mb=8000, runtime=30
    shell: flow.command


rule embeddings:
    input: phase("embeddings")
    localrule: True
