from pathlib import Path
from types import SimpleNamespace

from didascalia.cli import display
from didascalia.utils.files import write_json, write_text


def test_the_time_left_follows_finished_jobs_and_the_progress_of_running_ones(monkeypatch, capsys):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(display, "time", clock)
    monkeypatch.setattr(display.Display, "_watch", lambda self: None)
    encoded = [Path(f"features/encode/{name}.key") for name in "abc"]
    shown = display.Display(
        Path(),
        dict.fromkeys(encoded, 20)
        | {Path("train/train/model.key"): 700, Path("score/score/a.key"): 80},
    )
    write_text(Path(".running/train model"), "")
    shown._refresh()

    clock.monotonic = lambda: 20
    write_text(Path(".running/train model"), "0.2500 1 of 4 updates")
    encoded[0].mkdir(parents=True)
    write_json(Path(".timings") / encoded[0], {"seconds": 10 - display.START_SECONDS})
    shown._refresh()
    # Two more encodings of 10 s, three more quarters of 20 s, and 90 s in 720 of a runtime of 80.
    assert capsys.readouterr().err == "[encode a] done (1 of 5, about 01:30 left)\n"
