import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from didascalia.pipeline import display
from didascalia.pipeline.time_left import TimedJob, seconds_left
from didascalia.storage.files import read_jsonl, write_json, write_text


def job(label, cost, inputs=(), **seen):
    return TimedJob(label, inputs, 1, label.split()[0], lambda: cost, **seen)


def test_the_time_left_follows_finished_jobs_and_the_progress_of_running_ones(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(display, "time", clock)
    monkeypatch.setattr(display.Display, "_watch", lambda self: None)
    jobs = {Path(f"features/encode/{name}.key"): job(f"encode {name}", 20) for name in "abc"}
    jobs[Path("train/train/model.key")] = job("train model", 160)
    jobs[Path("score/score/a.key")] = job("score a", 20)
    shown = display.Display(Path(), threads=1)
    shown.watch(jobs)
    write_text(Path(".running/train model"), "")
    shown._refresh()

    clock.monotonic = lambda: 50
    write_text(Path(".running/train model"), "0.25 20 1 of 4 updates")
    Path("features/encode/a.key").mkdir(parents=True)
    write_json(Path(".timings/features/encode/a.key"), {"seconds": 10})
    shown._refresh()
    # Two more encodings of 10 s, three more quarters of 20 s, and a cost of 20 at the same pace.
    assert capsys.readouterr().err == "[encode a] done (1 of 5, about 01:30 left)\n"


def test_no_time_is_told_before_the_work_is_known_and_some_of_it_is_timed():
    copied, encoded = job("copy a", 1, seconds=1, is_done=True), job("encode a", 90)
    assert seconds_left([copied, encoded], 1) is None
    encoded.share, encoded.share_seconds = 0.5, 30
    assert seconds_left([copied, encoded], 1) == 30
    uncounted = TimedJob("train a", (), 1, "train", Path("no corpus yet").read_text)
    assert seconds_left([copied, encoded, uncounted], 1) is None


def test_slow_starts_on_a_busy_machine_are_not_taken_for_slow_work():
    started = [job(f"copy {n}", 0.5, seconds=7, is_done=True) for n in range(60)]
    assert seconds_left([*started, job("encode a", 100), job("train a", 140)], 1) is None
    encoding = job("encode a", 100, seconds=37, share=0.3, share_seconds=30, reported=37)
    assert seconds_left([*started, encoding, job("train a", 140)], 1) == pytest.approx(70 + 147)


def test_a_job_that_resumed_near_its_end_is_not_taken_for_a_quick_one():
    resumed = job("train a", 100, seconds=10, is_done=True, is_resumed=True)
    whole = job("train b", 100, seconds=300, is_done=True)
    assert seconds_left([resumed, whole, job("train c", 100)], 1) == 300
    alone = job("train a", 100, is_resumed=True, share=0.25, share_seconds=10)
    assert seconds_left([alone], 1) == 30


def test_a_plug_ins_rate_is_not_guessed_from_ours():
    encoded = job("encode a", 100, seconds=200, is_done=True)
    first, second = job("fit a", None), job("fit b", None)
    assert seconds_left([encoded, first, second], 1) is None
    first.seconds, first.is_done = 500, True
    assert seconds_left([encoded, first, second, job("score b", 10)], 1) == pytest.approx(520)


def test_jobs_share_the_cores_unless_one_waits_for_another():
    first = job("train a", 100, seconds=100, is_done=True)
    assert seconds_left([first, job("train b", 100), job("train c", 100)], 2) == 100
    assert seconds_left([first, job("train b", 100), job("train c", 100, ["train b"])], 2) == 200


def test_a_run_tells_the_time_left_but_not_at_its_first_job(finished):
    lines = re.findall(r"\] done \(.*", (finished.folder / "output.txt").read_text())
    assert "left" not in lines[0]
    assert "left" in lines[-2]


def first_run(slowness):
    """The jobs of `init`'s project of 300 photographs, with their measured processor seconds.

    Each is given a start and an end on two cores, in the order in which they ran.
    """
    rows, cores = list(read_jsonl(Path(__file__).with_name("first_run.jsonl"))), [0, 0]
    for row in rows:
        row["start"] = max([min(cores), *(rows[number]["end"] for number in row["inputs"])])
        row["inputs"] = [rows[number]["label"] for number in row["inputs"]]
        row["seconds"] *= slowness(row["label"])
        row["end"] = row["start"] + row["seconds"]
        cores = [max(cores), row["end"]]
    return rows


def as_seen(row, now):
    seconds = max(0, min(now, row["end"]) - row["start"])
    seen = job(row["label"], row["cost"], row["inputs"], seconds=seconds, is_done=now >= row["end"])
    if row["cost"] > 20:  # a long job reports, here at each quarter
        seen.share = min(3, 4 * seconds // row["seconds"]) / 4
        seen.share_seconds = seen.reported = seen.share * row["seconds"]
    return seen


@pytest.mark.parametrize(
    "slowness",
    [lambda _: 1, lambda _: 4, lambda label: 3 if "siglip" in label else 2],
    ids=["as measured", "a slower machine", "slower, and more so at SigLIP"],
)
def test_after_the_first_fifth_of_a_first_run_it_is_within_a_factor_of_one_and_a_half(slowness):
    rows = first_run(slowness)
    end = int(rows[-1]["end"])
    for now in range(end // 5, end - end // 20, 5):  # at the very end a ratio means nothing
        assert 1 / 1.5 < seconds_left([as_seen(row, now) for row in rows], 2) / (end - now) < 1.5
