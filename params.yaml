# Every setting that changes a result. docs/settings.md lists them all, with their defaults.
# Use no YAML anchors here: `dvc exp run -S` would silently change nothing.
format: 1
study: demo  # or: snakemake --config study=NAME

studies:
  # Every stage for real, at small sizes, on drawn shapes. It needs no data set.
  demo:
    source: {kind: shapes, train_images: 400, held_out_images: 100}
    corpus: {shard_size: 40}
    languages:
      en: {text: {kind: shapes}}
      it: {existing: shapes, text: {kind: shapes}}
      de: {translator: {kind: huggingface, model: google-t5/t5-small}}
    skipgram: {words: 50000}
    score: {meteor: true}
    compute: {device: cpu, threads: 1, instructions: avx2}  # so that others can check its bytes
    recipes:
      paper:
        encoder: {name: timm/resnet18.a1_in1k}
        vocabulary: {min_count: 2}
        decoder: {width: 64, dropout: 0.1}
        # On so few pairs, the paper's plain SGD can stall before it has learnt to look.
        training: {optimizer: adamw, learning_rate: 0.01, schedule: cycle, epochs: 200, batch_size: 20, dev_pairs: 20}
        search: {beam: 3}
    grid:
      - {languages: [en, it], shards: [1, 2, 5], embeddings: [random, skipgram], recipes: [paper]}
      - {languages: [de], shards: [5], recipes: [paper]}

  # The paper's Tables 2 and 3 on Flickr8k's photographs.
  flickr8k:
    source: {kind: flickr8k}
    languages:
      it: {translator: {kind: apertium, modes: [eng-spa, spa-ita]}}
    skipgram: {words: 7000000}
    recipes:
      paper:
        encoder: {name: timm/resnet50.a1_in1k}
        search: {beam: 3}
    grid:
      - {languages: [en, it], shards: [1, 2], embeddings: [random, skipgram], recipes: [paper], seeds: [1, 2, 3]}
      - {languages: [en, it], shards: [5, 10], embeddings: [random, skipgram], recipes: [paper]}

  # What validation buys: of 4,600 pairs by T5-small, Multi30k's translations replace the first few.
  validation:
    source: {kind: multi30k}
    corpus: {dev_images: 200}
    languages:
      de-0: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k}
      de-100: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 100, adapt: false}
      de-400: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 400, adapt: false}
      de-1600: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 1600, adapt: false}
      de-100-adapted: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 100}
      de-400-adapted: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 400}
      de-1600-adapted: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, human_translations: multi30k, simulated_reviews: 1600}
      de-human: {existing: multi30k, references: multi30k-descriptions}
    score: {meteor: false}
    grid:
      - {languages: [de-0, de-100, de-400, de-1600, de-human], shards: [2], recipes: [frugal], seeds: [1, 2, 3]}
      - {languages: [de-100-adapted, de-400-adapted, de-1600-adapted], shards: [2], recipes: [frugal], seeds: [1, 2, 3]}

  # A few captions by native speakers, or many by a translator? All are scored on people's Chinese.
  chinese-few:
    source: {kind: flickr8k-cn}
    corpus: {shard_size: 25}
    languages:
      zh-baidu: {existing: flickr8k-cn-baidu, references: flickr8k-cn}
      zh-google: {existing: flickr8k-cn-google, references: flickr8k-cn}
    score: {meteor: false}
    grid:
      - {languages: [zh], shards: [1, 4, 16, 92], recipes: [aligned], seeds: [1, 2, 3]}
      - {languages: [zh-baidu, zh-google], shards: [92], recipes: [aligned], seeds: [1, 2, 3]}

  # How many captions are right? `init`'s two recipes on 300 photographs, and the untrained model.
  right-everyday:
    source: {kind: coco, split: im2txt, only_translated: false, train_images: 300}
    corpus: {dev_images: 30, test_images: 200}
    recipes:
      tuned: {vlm: {max_pairs: 400}}
      aligned: {search: {check: true}}
    score: {meteor: false, draft_baseline: HuggingFaceTB/SmolVLM-500M-Instruct}
    grid:
      - {languages: [en], shards: all, recipes: [tuned, aligned]}

  # The same on 400 pairs of Flickr8k, in English and in T5-small's German.
  right-german:
    source: {kind: flickr8k}
    corpus: {shard_size: 400, dev_images: 30, test_images: 220}
    languages:
      de: {translator: {kind: huggingface, model: google-t5/t5-small}, references: multi30k-descriptions, pivot_baseline: false}
    recipes:
      aligned: {search: {check: true}}
    score: {meteor: false, draft_baseline: HuggingFaceTB/SmolVLM-500M-Instruct}
    grid:
      - {languages: [en, de], shards: [1], recipes: [tuned, aligned]}

  # The same on 300 captions of RSICD (Lu et al. 2017). docs/results.md says what goes in rsicd/.
  right-aerial:
    source: {kind: own, captions: rsicd/captions.csv, images: rsicd/images, duplicates: similar}
    corpus: {shard_size: 300, dev_images: 30, test_images: 200}
    recipes:
      tuned: {vlm: {max_pairs: 400}}
      aligned: {search: {check: true}}
    score: {meteor: false, draft_baseline: HuggingFaceTB/SmolVLM-500M-Instruct}
    grid:
      - {languages: [en], shards: [1], recipes: [tuned, aligned]}

  # The studies below have no published results.

  # The frugal recipe beside the paper's.
  flickr8k-frugal:
    source: {kind: flickr8k}
    languages:
      it: {translator: {kind: apertium, modes: [eng-spa, spa-ita]}}
      de:
        translator: {kind: huggingface, model: google-t5/t5-small}
        references: multi30k-descriptions
    recipes:
      paper: {encoder: {name: timm/resnet50.a1_in1k}}
    grid:
      - {languages: [en, it, de], shards: [1], recipes: [frugal], seeds: [1, 2, 3]}
      - {languages: [en, it, de], shards: [2], recipes: [frugal]}
      - {languages: [en], shards: [5, 13], recipes: [frugal]}
      - {languages: [en, it, de], shards: [1], recipes: [paper]}
      - {languages: [en], shards: [2, 5, 10], recipes: [paper]}

  # What the encoder gives, and what the rest of the frugal recipe gives. On dev alone.
  ablation:
    source: {kind: flickr8k}
    recipes:
      paper: {encoder: {name: timm/resnet50.a1_in1k}}
      paper-dinov2: {base: paper, encoder: {name: facebook/dinov2-small, regions: 4, crop: false}}
      frugal-resnet50: {base: frugal, encoder: {name: timm/resnet50.a1_in1k, regions: 0, crop: true}}
      frugal-bfloat16: {base: frugal, encoder: {bfloat16: true}}
      frugal-no-consensus: {base: frugal, search: {beam: 3, consensus: false}}
    score: {split: dev, meteor: false}
    grid:
      - {languages: [en], shards: [1], recipes: [frugal, frugal-no-consensus], seeds: [1, 2, 3]}
      - {languages: [en], shards: [1], recipes: [paper, paper-dinov2, frugal-resnet50, frugal-bfloat16]}

  # The aligned recipe, on the frugal one's grid.
  flickr8k-aligned:
    source: {kind: flickr8k}
    languages:
      it: {translator: {kind: apertium, modes: [eng-spa, spa-ita]}}
      de:
        translator: {kind: huggingface, model: google-t5/t5-small}
        references: multi30k-descriptions
    grid:
      - {languages: [en, it, de], shards: [1], recipes: [aligned], seeds: [1, 2, 3]}
      - {languages: [en, it, de], shards: [2], recipes: [aligned]}
      - {languages: [en], shards: [5, 13], recipes: [aligned]}

  # Is machine translation good enough to train on? All three are scored on people's Chinese.
  chinese:
    source: {kind: flickr8k-cn}
    languages:
      zh-baidu: {existing: flickr8k-cn-baidu, references: flickr8k-cn}
      zh-google: {existing: flickr8k-cn-google, references: flickr8k-cn}
    score: {meteor: false}
    grid:
      - {languages: [zh, zh-baidu, zh-google], shards: [1], recipes: [aligned]}
      - {languages: [zh], shards: [1], recipes: [frugal]}

  # How many pairs by people make up for translation? 25 to 400, with 2,300 of Baidu's.
  chinese-mixed:
    source: {kind: flickr8k-cn}
    borrow: flickr8k-cn-baidu
    corpus: {shard_size: 25}
    score: {meteor: false}
    grid:
      - {languages: [zh], shards: [1, 4, 16], recipes: [aligned]}

  # What each part of the aligned recipe gives. On dev alone.
  aligned-ablation:
    source: {kind: flickr8k}
    recipes:
      no-word-vectors: {base: aligned, decoder: {kind: attentive}}
      encoder-alone: {base: aligned, decoder: {kind: attentive}, search: {constrained: false}}
      no-constraints: {base: aligned, search: {constrained: false}}
      no-consensus: {base: aligned, search: {beam: 3, consensus: false}}
      frugal-consensus: {base: aligned, search: {steering: 0.5, fluency: 0.002}}
      merged: {base: aligned, encoder: {merge: 80}}
    score: {split: dev, meteor: false}
    grid:
      - {languages: [en], shards: [1], recipes: [aligned, merged], seeds: [1, 2, 3]}
      - {languages: [en], shards: [1], recipes: [no-word-vectors, encoder-alone, no-constraints, no-consensus, frugal-consensus]}

  # The least training that matches the paper's recipe at 10 shards.
  time-to-quality:
    source: {kind: flickr8k}
    recipes:
      paper: {encoder: {name: timm/resnet50.a1_in1k}}
      quick:
        base: frugal
        decoder: {dropout: 0.1}
        training: {epochs: 2, min_updates: 0, learning_rate: 0.005}
        search: {beam: 4}
    score: {split: dev, meteor: false}
    grid:
      - {languages: [en], shards: [10], recipes: [paper]}
      - {languages: [en], shards: [1], recipes: [quick], seeds: [1, 2, 3]}

  # What machine translation costs: the same pairs translated by people and by T5-small.
  translation-cost:
    source: {kind: multi30k}
    languages:
      de-human: {existing: multi30k, references: multi30k-descriptions}
      de-t5:
        translator: {kind: huggingface, model: google-t5/t5-small}
        references: multi30k-descriptions
    grid:
      - {languages: [de-human, de-t5], shards: [2], recipes: [frugal], seeds: [1, 2, 3]}

  # The paper itself: COCO, MSCOCO-it, InceptionV3 and Wikipedia. See docs/paper.md.
  paper:
    source: {kind: coco, split: mscoco-it}
    languages:
      it: {existing: mscoco-it, validated_only: true}
    skipgram: {words: 50000000}
    recipes:
      paper:
        encoder: {name: torchvision/inception_v3}
        training: {freeze_vectors: false}
        search: {beam: 3}
    score: {common_images: true, quote_paper: true}
    grid:
      - {languages: [en, it], shards: [1, 2, 5, 10, 20], embeddings: [random, skipgram], recipes: [paper]}
      # For the frugal recipe as extra rows:
      # - {languages: [en, it], shards: [1, 2, 5, 10, 20], recipes: [frugal]}
