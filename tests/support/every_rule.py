"""A small study that runs every rule and every recipe, from inputs whose bytes never vary."""

import hashlib
import io
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import load_file, save_file

from didascalia.data.sources.scenes import Scene
from didascalia.pipeline.listing import list_outputs
from support.mirrors import put, xm3600
from support.models import tiny_siglip
from support.projects import PIXELS, Project
from support.vlms import tiny_vlm

# So few updates that another processor's rounding hardly grows.
SHORT = {"epochs": 30, "min_updates": 0, "batch_size": 8}
QUICK = {"decoder": {"width": 16}, "training": SHORT | {"learning_rate": 0.02}}
SIGLIP = {"name": "siglip"}
STUDY = {
    "source": {"kind": "shapes", "train_images": 16, "held_out_images": 4},
    "corpus": {"shard_size": 24},
    "borrow": {"kind": "flickr8k", "pairs": 4},
    "compute": {"threads": 1, "instructions": "avx2"},
    "languages": {
        "en": {"text": {"kind": "shapes"}, "added": {"captions": "added.csv", "images": "photos"}},
        "de": {
            "translator": {"kind": "huggingface", "model": "google-t5/t5-small"},
            "human_translations": "german.csv",
            "added": {"captions": "hinzu.csv", "images": "photos"},
        },
    },
    "skipgram": {"words": 500},
    "recipes": {
        "paper": PIXELS | {"vocabulary": {"min_count": 1}, "training": SHORT | {"rate": 1}},
        "frugal": QUICK | {"encoder": SIGLIP},
        "aligned": QUICK
        | {"encoder": SIGLIP, "training": QUICK["training"] | {"min_alignment": 0}},
        "tuned": {
            "vlm": {"name": "vlm", "min_pairs": 0},
            "encoder": SIGLIP,
            "search": {"beam": 2, "max_length": 9},
        },
        "retrieval": {
            "base": "frugal",
            "encoder": SIGLIP,
            "model": {"kind": "retrieval:Retrieval"},
        },
    },
    "score": {"common_images": True, "draft_baseline": "vlm"},
    "systems": {"theirs": {"language": "en", "file": "theirs.csv"}},
    "grid": [
        {"languages": "en", "shards": 1, "recipes": "paper", "embeddings": "skipgram"},
        {"languages": "en", "shards": 1, "recipes": ["frugal", "retrieval"]},
        {"languages": ["en", "de"], "shards": 1, "recipes": ["aligned", "tuned"]},
    ],
}


def create(folder, host):
    """The project, with Flickr8k's two archives on the file server `host`."""
    project = Project.create(folder, STUDY)
    project.change("borrow.checksums", _flickr8k(host.root))
    xm3600(host.root, {f"key{seed}": _picture(seed) for seed in range(10, 13)})
    project.java = True
    project.variables = {
        "DIDASCALIA_MIRROR_FLICKR8K": host.address,
        "DIDASCALIA_MIRROR_XM3600": host.address,
        "DIDASCALIA_CACHE": str(folder / ".cache"),
    }
    for model in (tiny_siglip(folder / "siglip"), tiny_vlm(folder / "vlm")):
        _draw_weights(Path(model, "model.safetensors"))
    shutil.copy(Path(__file__).parents[2] / "examples/retrieval.py", folder)
    put(folder / "photos/added.png", _picture(0))
    put(folder / "added.csv", "added.png,A grey picture with a circle.\n")
    put(folder / "hinzu.csv", "added.png,Ein graues Bild mit einem Kreis.\n")
    tested = [f"test-{number:05}.png" for number in range(4)]
    put(folder / "theirs.csv", "".join(f"{name},A red circle.\n" for name in tested))
    put(folder / "german.csv", "".join(f"{name},Ein roter Kreis.\n" for name in tested * 3))
    decision = {"format": 2, "split": "train", "machine": "?", "text": "Ein Kreis."}
    scenes = [*map(Scene.named, images := [f"train-{number:05}.png" for number in range(16)])]
    decisions = [
        decision | {"image": image, "source": scene.caption("en", n)}
        for image, scene in zip(images, scenes, strict=True)
        for n in range(3)
    ]
    put(folder / "reviews/tiny/de.jsonl", "".join(json.dumps(d) + "\n" for d in decisions))
    Scene.named(tested[0]).draw().save(drawn := io.BytesIO(), "PNG", compress_level=1)
    rating = {
        "format": 1,
        "image": tested[0],
        "text": "A red circle.",
        "right": False,
        "by": "model",
    }
    rating["photograph"] = hashlib.sha256(drawn.getvalue()).hexdigest()
    put(folder / "reviews/tiny/en.ratings.jsonl", json.dumps(rating))
    return project


def score_one_similarity(project):
    """And one cell on another test set. In the study itself, every system would pay for both."""
    project.change("score.similarity", "siglip")
    project.change("test_sets", {"drawn": {"kind": "shapes", "held_out_images": 3}, "xm": "xm3600"})
    folders = list_outputs(cwd=project.folder, env=project.environment()).folders
    patterns = "score_similarity/en-1-*-seed1.*", "score_system/de-*-tuned-seed1@drawn.*"
    patterns += ("score_system/de-*-tuned-seed1@xm.*",)
    targets = [str(next(f for f in folders if f.match(pattern))) for pattern in patterns]
    project.run(f"snakemake {' '.join(targets)}")
    project.change("score.similarity", None)
    project.change("test_sets", {})


def _draw_weights(file):
    """torch's own draws follow the processor's instructions."""
    random = np.random.default_rng(0)
    weights = {
        name: random.integers(-99, 100, tensor.shape).astype("float32") / 256
        if tensor.ndim > 1
        else np.full_like(tensor, name.endswith("weight"))
        for name, tensor in sorted(load_file(file).items())
    }
    save_file(weights, file, {"format": "pt"})


def _picture(seed):
    """Noise, as a PNG file that no compression has shaped."""
    pixels = np.random.default_rng(seed).integers(0, 256, (32, 32), "uint8")
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=0)
    return file.getvalue()


def _flickr8k(root):
    names = [f"{number}_a.jpg" for number in range(1, 5)]
    text = {"Flickr8k.token.txt": "".join(f"{name}#0\tA lent drawing .\n" for name in names)}
    for split in ("train", "dev", "test"):
        text[f"Flickr_8k.{split}Images.txt"] = "\n".join(names) * (split == "train")
    images = {name: _picture(seed) for seed, name in enumerate(names, 1)}
    checksums = {}
    for name, members in {"Flickr8k_text.zip": text, "Flickr8k_Dataset.zip": images}.items():
        with zipfile.ZipFile(put(root / name, b""), "w") as archive:
            for member, content in members.items():
                archive.writestr(zipfile.ZipInfo(member), content)
        checksums[name] = f"sha256:{hashlib.sha256((root / name).read_bytes()).hexdigest()}"
    return checksums
