rule encode_part:
    """Run a frozen encoder over a part's photographs."""
    input:
        images=lambda w: FOLDERS.photographs(w.part),
    output:
        directory(DATA + "/features/encode_part/{encoder}-{part}.{key}"),
    params:
        stage="models.encoders.extract:extract",
        source=lambda w: PLAN.source_of(w.part),
        encoder=lambda w: PLAN.encoder_of(w),
        compute=PLAN.compute,
        version=FEATURES_VERSION,
    log:
        LOGS + "/encode_part/{encoder}-{part}.{key}.log",
    # Above most cells, since the largest waits for the last part. The quickest encoder goes first.
    priority: lambda w: 1000 - int(4 * PLAN.encoders[w.encoder].seconds())
    threads: THREADS
    resources:
        mem_mb=6000,
        runtime=240,
        gpu=GPU,
    script:
        "../scripts/job.py"
