from didascalia.models.settings import FEATURES_VERSION


def part_encoder(w):
    encoder = ENCODERS[w.encoder]
    return encoder.for_test_set(w.part[1:]) if w.part in TEST_SETS else encoder


rule encode_part:
    """Run the frozen encoder over a part's photographs."""
    input:
        images=lambda w: photographs(w.part),
    output:
        directory(DATA + "/features/encode_part/{encoder}-{part}.{key}"),
    params:
        source=lambda w: source_of(w.part),
        encoder=part_encoder,
        compute=COMPUTE,
        version=FEATURES_VERSION,
    log:
        LOGS + "/encode_part/{encoder}-{part}.{key}.log",
    priority: 1000  # above any cell, since the largest waits for the last part
    threads: THREADS
    resources:
        mem_mb=4000,
        runtime=120,
        gpu=GPU,
    script:
        "../scripts/encode_part.py"


rule features:
    input:
        phase("features"),
    localrule: True
