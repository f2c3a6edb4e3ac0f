"""Figures quoted from Tables 2 and 3 of Masotti, Croce and Basili (2017). None is ours."""

# By language and shard count: BLEU-4, METEOR and CIDEr, each without and with embeddings.
PRINTED = {
    "en": {
        1: ((10.1, 11.5), (13.4, 13.1), (18.8, 24.4)),
        2: ((15.7, 18.9), (18.2, 16.3), (36.1, 51.9)),
        5: ((22.0, 22.7), (20.2, 20.4), (64.1, 65.0)),
        10: ((22.4, 24.7), (22.0, 21.7), (73.2, 73.7)),
        20: ((26.5, 26.2), (21.9, 22.3), (79.3, 79.1)),
    },
    "it": {
        1: ((11.7, 12.9), (16.4, 16.9), (27.4, 29.4)),
        2: ((16.9, 17.1), (18.8, 18.7), (45.7, 45.6)),
        5: ((22.0, 21.4), (21.2, 20.9), (62.5, 60.8)),
        10: ((22.4, 22.9), (22.0, 21.5), (71.9, 68.8)),
        20: ((23.7, 23.8), (22.2, 22.0), (73.0, 73.2)),
    },
}
# English systems trained on all of COCO.
BENCHMARKS = {"NIC": (27.7, 23.7, 85.5), "NICv2": (32.1, 25.7, 99.8), "im2txt": (31.2, 25.5, 98.1)}
NOTE = "Columns marked `quoted` are printed by Masotti, Croce and Basili (2017), not measured here."
