rule encode_part:
    """Run the frozen encoder over a part's photographs."""
    input: inputs
    output: directory(flow.output("encode_part"))
    log: flow.log("encode_part")
    priority: 1000  # above any cell, since the largest waits for the last part
    threads: flow.threads
    resources: mem_mb=4000, runtime=120, gpu=flow.gpu
    shell: flow.command


rule features:
    input: phase("features")
    localrule: True
