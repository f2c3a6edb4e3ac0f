study: tiny
studies:
  tiny:
    source: {kind: own, captions: captions.csv, images: photos, duplicates: identical}
    grid: {languages: en, shards: all}
