"""Captioning by the wall clock, start-up included, with the model that `first-run` trains."""

import base64
import contextlib
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import requests
from PIL import Image

from benchmarks import waiting
from benchmarks.measure import EVERY_CORE, KEPT, LAST_RELEASE, command_cost, unpack
from didascalia.data.sources import Flickr8k
from didascalia.models.folder import CAPTIONER
from didascalia.models.vlm.tuned import PROMPT
from didascalia.pipeline.outputs import TIMINGS
from didascalia.storage.files import read_json, remove_folder, write_json

PROJECT = KEPT / "first-run/ours/mine"
CAPTION = sys.executable, "-m", "didascalia", "caption"
API = "import sys, didascalia as d; d.Captioner.load(sys.argv[1]).caption(sys.argv[2:])"
PHOTOGRAPHS, MEGAPIXELS, PEER_TOKENS = 100, 12, 14


def _model() -> Path:
    if not (model := PROJECT / "results/own/models/en").exists():
        waiting.first_run()
    return model


def _photographs(count: int, megapixels: int = 0) -> Path:
    """Flickr8k's last test photographs, as they are or enlarged."""
    source, folder = Flickr8k(kind="flickr8k"), KEPT / f"photographs-{count}-{megapixels}"
    remove_folder(folder)
    folder.mkdir(parents=True)
    for path in source.photographs(sorted({c.image for c in source.load()["test"]})[-count:]):
        if not megapixels:
            shutil.copy(path, folder)
            continue
        with Image.open(path) as small:
            scale = (megapixels * 1e6 / small.width / small.height) ** 0.5
            small.resize([round(scale * side) for side in small.size]).save(folder / path.name)
    return folder


def _peer(folder: Path) -> dict[str, float]:
    """llama.cpp's server, from its start to its last caption. See docs/performance.md."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    models, address = Path(os.environ["DIDASCALIA_TEST_GGUF"]), f"http://127.0.0.1:{port}"
    command = ["llama-server", "-m", models / "model.gguf", "--mmproj", models / "mmproj.gguf"]
    command += ["--no-jinja", "--chat-template", "smolvlm", "--port", str(port)]
    session, started = requests.Session(), time.perf_counter()
    session.trust_env = False  # no proxy
    with subprocess.Popen(command, env=EVERY_CORE, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None and not _is_up(session, address):
                time.sleep(0.05)
            for path in sorted(folder.iterdir()):
                url = f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}"
                parts = [{"type": "image_url", "image_url": {"url": url}}]
                parts += [{"type": "text", "text": PROMPT}]
                asked = {"messages": [{"role": "user", "content": parts}], "temperature": 0}
                answer = session.post(
                    f"{address}/v1/chat/completions", json=asked | {"max_tokens": PEER_TOKENS}
                )
                answer.raise_for_status()
            seconds = round(time.perf_counter() - started, 1)
        finally:
            server.terminate()
    return {"seconds": seconds, "prompt_tokens": answer.json()["usage"]["prompt_tokens"]}


def _is_up(session: requests.Session, address: str) -> bool:
    with contextlib.suppress(requests.ConnectionError):
        return session.get(f"{address}/health").ok
    return False


def caption() -> dict[str, Any]:
    """Against llama.cpp with the same SmolVLM, on small photographs and on a phone's."""
    model, line = _model(), {}
    for name, megapixels in (("small", 0), ("large", MEGAPIXELS)):
        folder = _photographs(PHOTOGRAPHS, megapixels)
        ours, peer = command_cost(*CAPTION, "--model", model, folder), _peer(folder)
        line[name] = {"ratio": round(peer["seconds"] / ours["seconds"], 2)}
        line[name] |= {"ours": ours, "baseline": peer}
    return line


def interfaces() -> dict[str, Any]:
    """The other ways to caption the small photographs."""
    model, folder = _model(), _photographs(PHOTOGRAPHS)
    return {
        "command": command_cost(*CAPTION, "--model", model, folder),
        "untrained": command_cost(*CAPTION, folder),
        "api": command_cost(sys.executable, "-c", API, model, *sorted(folder.iterdir())),
        "jobs": _jobs(folder),
    }


def _jobs(folder: Path) -> dict[str, float]:
    """As a test set. The decode job has both cores, and the jobs that encode for it share them."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(PROJECT.parent, scratch, symlinks=True, dirs_exist_ok=True)
        with contextlib.chdir(Path(scratch, PROJECT.name)):
            rows = "".join(f"{path.name},A photograph.\n" for path in folder.iterdir())
            Path("timed.csv").write_text(f"image,caption\n{rows}")
            with Path("params.yaml").open("a") as file:
                file.write(f"    test_sets: {{timed: {{captions: timed.csv, images: {folder}}}}}\n")
            waiting.snakemake("decode")
            jobs = Path("data/own", TIMINGS)
            encoding = sum(read_json(f)["cpu_seconds"] for f in jobs.glob("*/encode_part/*@timed*"))
            decoding = read_json(next(jobs.glob("*/decode_cell/en-*tuned*@timed*")))["seconds"]
    return {"seconds": round(decoding + encoding / 2, 1), "decode_seconds": round(decoding, 1)}


def first_caption() -> dict[str, Any]:
    """One photograph, with the models on disk. `unprepared` is the very first time."""
    model, photograph = _model(), _photographs(1)
    with tempfile.TemporaryDirectory() as scratch:
        ours = "env", f"DIDASCALIA_CACHE={scratch}/cache", *CAPTION, photograph, "--model", model
        older = shutil.copytree(model, Path(scratch, "model"))
        stored = read_json(model / CAPTIONER) | {"format": 3}  # as the last release wrote it
        stored["search"]["steps"] = stored["search"].pop("max_length")
        del stored["base"], stored["training"]
        write_json(older / CAPTIONER, stored)
        (older / "confidence.json").unlink()
        baseline = (*ours[:2], f"PYTHONPATH={unpack(LAST_RELEASE)}/src", *ours[2:-1], older)
        unprepared = command_cost(*ours)
        rounds = [[command_cost(*each) for each in (ours, baseline)] for _ in range(3)]
    now, before = (
        {key: statistics.median(cost[key] for cost in costs) for key in costs[0]}
        for costs in zip(*rounds, strict=True)
    )
    ratio = round(before["seconds"] / now["seconds"], 2)
    return {"ratio": ratio, "ours": now, "baseline": before, "unprepared": unprepared}
