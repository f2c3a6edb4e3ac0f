"""A tuned model's weights through transformers and peft, as their manuals show: greedy, in batches.

`python -m benchmarks.plain_generate MODEL PHOTOGRAPHS TABLE`
"""

import csv
import json
import sys
from pathlib import Path

import torch
from peft import PeftModel
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor, SiglipVisionModel

from didascalia.models.vlm.neighbours import Neighbours, question
from didascalia.models.vlm.network import chat_prompt

BATCH = 16


@torch.no_grad()
def main(model: Path, photographs: Path, table: Path) -> None:
    stored = json.loads((model / "captioner.json").read_text())
    encoder, vlm = stored["encoder"]["name"], stored["vlm"]
    siglip, resize = (
        SiglipVisionModel.from_pretrained(encoder),
        AutoProcessor.from_pretrained(encoder),
    )
    base = AutoModelForImageTextToText.from_pretrained(vlm["name"], dtype=torch.float32)
    network, neighbours = PeftModel.from_pretrained(base, model), Neighbours.load(model)
    processor = AutoProcessor.from_pretrained(vlm["name"], padding_side="left")
    paths, captions = sorted(photographs.iterdir()), []
    for start in range(0, len(paths), BATCH):
        pictures = [Image.open(path).convert("RGB") for path in paths[start : start + BATCH]]
        vectors = siglip(**resize(images=pictures, return_tensors="pt")).pooler_output
        questions = [question(neighbours.nearest(v, vlm["neighbours"])) for v in vectors]
        inputs = processor(
            text=[chat_prompt(processor, text) for text in questions],
            images=[[picture] for picture in pictures],
            do_image_splitting=False,
            padding=True,
            return_tensors="pt",
        )
        written = network.generate(**inputs, max_new_tokens=48)[:, inputs.input_ids.shape[1] :]
        captions += map(str.strip, processor.batch_decode(written, skip_special_tokens=True))
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("image", "caption"), *zip(paths, captions, strict=True)])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
