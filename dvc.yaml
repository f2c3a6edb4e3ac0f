# Each stage is one phase of the Snakemake workflow, which alone knows the jobs.
# A stage runs when the list of its jobs' keys has changed. `plan` writes those lists, which follow
# every setting, your files and reviews, and an upgrade that changes a result.
stages:
  plan:
    cmd: didascalia plan
    always_changed: true
    params:
      - study
      - studies.${study}
    outs:
      - data/${study}/keys
      # A copy of your own captions and photographs. Delete this line to keep it out of `dvc push`.
      - data/.inputs: {persist: true}
  corpus:
    cmd: snakemake corpus
    params:
      - studies.${study}.source
      - studies.${study}.grid
    deps:
      - data/${study}/keys/corpus.txt
    outs:
      - data/${study}/corpus: {persist: true}
  translate:
    cmd: snakemake translate
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/translate.txt
      - data/${study}/corpus
    outs:
      - data/${study}/translate: {persist: true}
  features:
    cmd: snakemake features
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/features.txt
      - data/${study}/corpus
    outs:
      - data/${study}/features: {persist: true}
  embeddings:
    cmd: snakemake embeddings
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/embeddings.txt
      - data/${study}/translate
    outs:
      - data/${study}/embeddings: {persist: true}
  train:
    cmd: snakemake train
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/train.txt
      - data/${study}/translate
      - data/${study}/features
      - data/${study}/embeddings
    outs:
      - data/${study}/train: {persist: true}
  decode:
    cmd: snakemake decode
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/decode.txt
      - data/${study}/train
    outs:
      - data/${study}/decode: {persist: true}
  score:
    cmd: snakemake score
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/score.txt
      - data/${study}/decode
    outs:
      - data/${study}/score: {persist: true}
  report:
    cmd: snakemake report
    params:
      - studies.${study}.grid
    deps:
      - data/${study}/keys/report.txt
      - data/${study}/score
    outs:
      - data/${study}/report: {persist: true}
      - results/${study}/models: {persist: true}
      - results/${study}/report.html: {persist: true}
      - results/${study}/captions.csv: {persist: true}
      # In git, and so in every experiment, where `didascalia compare` reads them.
      - results/${study}/settings.json: {persist: true, cache: false}
      - results/${study}/per_image.csv.gz: {persist: true, cache: false}
      - results/${study}/best.json: {persist: true, cache: false}
    metrics:
      - results/${study}/metrics.json: {persist: true, cache: false}
    plots:
      - results/${study}/scores.csv:
          {persist: true, cache: false, template: scatter, x: pairs, y: cider}
      - results/${study}/curves.csv:
          {persist: true, cache: false, template: .dvc/plots/curves.json, x: epoch, y: dev_loss}
