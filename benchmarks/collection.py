"""The tables and the review of a whole collection."""

import contextlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.measure import LAST_RELEASE, command_cost, drawn_photographs, unpack
from didascalia.data.sources.scenes import Scene

SMALL_MODEL = Path(__file__).parents[1] / "tests/formats/2/models/en"  # its encoder is `pixels`
ROWS, PHOTOGRAPHS, SHOWN = 20_000, 5000, 15
STOPWATCH = """() => {
  window.waits = [];
  let pressed;
  addEventListener("keydown", (event) => event.key === "Enter" && (pressed = event.timeStamp));
  new MutationObserver(async () => {
    if (!pressed) return;
    await document.getElementById("photograph").decode();
    requestAnimationFrame(() => waits.push((performance.now() - pressed) / 1000));
  }).observe(document.getElementById("frame"), { childList: true });
}"""


def caption_memory() -> dict[str, Any]:
    """With a model that has no encoder, whose memory would hide any growth."""
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        line = {}
        for count in (1000, 10_000):
            folder, table = drawn_photographs(Path(str(count)), count), f"{count}.csv"
            line[str(count)] = command_cost(
                "didascalia", "caption", "--model", SMALL_MODEL, folder, "--output", table
            )
    return line


def caption_again() -> dict[str, Any]:
    """Seconds for a table of 20,000 rows, in turns with the last release.

    The `first` run makes the record. Later ones find nothing new, or one new photograph.
    """
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("photos").mkdir()
        for n in range(ROWS):
            Image.new("RGB", (8, 8), (n % 256, n // 256, 0)).save(f"photos/{n}.png")
        return {kind: _again(kind) for kind in ("csv", "xlsx")}


def _table(path: str, names: Iterable[str]) -> None:
    rows = [(name, f"A picture with the name {name}.", 0.5, "") for name in names]
    table = pd.DataFrame(rows, columns=["image", "en", "en_confidence", "en_checked"])
    (table.to_csv if path.endswith("csv") else table.to_excel)(path, index=False)


def _again(kind: str) -> dict[str, Any]:
    command = sys.executable, "-m", "didascalia", "caption", "--model", SMALL_MODEL, "photos"
    prefixes = {"ours": (), "baseline": ("env", f"PYTHONPATH={unpack(LAST_RELEASE)}/src")}
    for name in prefixes:
        _table(f"{name}.{kind}", map(str, Path("photos").iterdir()))

    def in_turns(rounds: int, is_growing: bool = False) -> dict[str, float]:
        seconds: dict[str, list[float]] = {name: [] for name in prefixes}
        for number in range(rounds):
            if is_growing:
                Scene.named(f"{kind}{number}").draw().save(f"photos/{kind}{number}.png")
            for name, prefix in prefixes.items():
                cost = command_cost(*prefix, *command, "--output", f"{name}.{kind}")
                seconds[name].append(cost["seconds"])
        return {name: statistics.median(each) for name, each in seconds.items()}

    return {"first": in_turns(1), "nothing_new": in_turns(5), "one_new": in_turns(3, True)}


def review_page() -> dict[str, Any]:
    """Seconds from Enter until Chromium draws the next of 5,000 12-megapixel JPEGs, 2 s apart.

    A word is typed straight after each Enter, and must arrive whole in the next caption.
    """
    from playwright.sync_api import sync_playwright

    with (
        tempfile.TemporaryDirectory() as scratch,
        contextlib.chdir(scratch),
        sync_playwright() as driver,
    ):
        grain = np.random.default_rng(0).integers(0, 24, (3000, 4000, 3), np.uint8)
        for n in range(SHOWN + 1):
            scene = np.asarray(Scene.named(str(n)).draw().resize((4000, 3000)))
            Image.fromarray(scene // 2 + grain).save(f"{n}.jpg", quality=92)
        for n in range(SHOWN + 1, PHOTOGRAPHS):
            Path(f"{n}.jpg").hardlink_to(f"{n % SHOWN}.jpg")
        _table("t.xlsx", (f"{n}.jpg" for n in range(PHOTOGRAPHS)))
        command = ["didascalia", "review", "--model", SMALL_MODEL, "."]
        command += ["--output", "t.xlsx", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                tab = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                tab.goto(server.stdout.readline().split()[-1])
                tab.evaluate(STOPWATCH)
                whole = 0
                for _ in range(SHOWN):
                    tab.wait_for_timeout(2000)
                    whole += tab.input_value("#text").endswith(" typed")
                    tab.keyboard.press("Enter")
                    tab.keyboard.type(" typed")
                tab.wait_for_timeout(2000)
                whole += tab.input_value("#text").endswith(" typed")
                waits = tab.evaluate("waits")
            finally:
                server.terminate()
        megabytes = Path("0.jpg").stat().st_size / 1e6
    figures = {"median": statistics.median(waits), "slowest": max(waits), "jpeg_mb": megabytes}
    return {name: round(figure, 3) for name, figure in figures.items()} | {
        "enters": len(waits),
        "words_whole": whole,
    }
