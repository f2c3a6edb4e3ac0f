# Every setting that changes a result. didascalia's docs/settings.md lists the others.
format: 1
study: demo
studies:
  demo:
    source: {kind: shapes}
    corpus: {shard_size: 150}
    languages: {}
    recipes:
      frugal:
        search: {beam: 8}
    grid:
    - languages: [en]
      shards: [1, 2]
      recipes: [frugal]
