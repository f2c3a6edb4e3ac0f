import argparse
import json
import os
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"  # before torch is imported

from benchmarks import (
    captioning,
    collection,
    decoder,
    front_ends,
    judgements,
    matching,
    pretrained,
    stages,
    waiting,
)
from didascalia.pipeline.provenance import commit, hardware
from didascalia.storage.files import read_json, write_json

FILE = Path("results/benchmarks.json")
LINES = {
    "train": decoder.train,
    "search": decoder.search,
    "siglip-features": pretrained.siglip_features,
    "translate": pretrained.translate,
    "corpus": stages.corpus,
    "match-names": matching.names,
    "find-copies": matching.copies,
    "bootstrap": stages.bootstrap,
    "caption-memory": collection.caption_memory,
    "review-page": collection.review_page,
    "caption-again": collection.caption_again,
    "nothing-to-do": front_ends.nothing_to_do,
    "help": front_ends.help_text,
}
# These need Flickr8k or COCO.
ON_REQUEST = {
    "first-run": waiting.first_run,
    "caption": captioning.caption,
    "caption-interfaces": captioning.interfaces,
    "first-caption": captioning.first_caption,
    "paper-grid": waiting.paper_grid,
    "similarity": judgements.similarity,
}

if __name__ == "__main__":
    every = LINES | ON_REQUEST
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("lines", nargs="*", metavar="LINE", help=", ".join(every))
    chosen = parser.parse_args().lines or LINES
    if unknown := set(chosen) - every.keys():
        parser.error(f"unknown line {unknown.pop()}. Choose from: {', '.join(every)}")
    for name in chosen:
        line = every[name]() | {"hardware": hardware(), "commit": commit()}
        print(name, json.dumps(line), flush=True)
        write_json(FILE, (read_json(FILE) if FILE.exists() else {"format": 1}) | {name: line})
