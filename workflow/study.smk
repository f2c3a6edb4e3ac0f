# One study of params.yaml, from downloads to results/STUDY/. docs/architecture.md has the graph.
#
# A rule writes a folder whose name ends in a key: a digest of the rule's `input` and `params`.
# `made("RULE", **wildcards)` is that folder. Its `stage` names the function that fills it. Raise
# a rule's `version` when that function comes to give another output for the same settings.


include: "rules/internals.smk"
include: "rules/common.smk"
include: "rules/corpus.smk"
include: "rules/translate.smk"
include: "rules/features.smk"
include: "rules/embeddings.smk"
include: "rules/train.smk"
include: "rules/decode.smk"
include: "rules/score.smk"
include: "rules/report.smk"
include: "rules/run.smk"
