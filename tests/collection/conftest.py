import pytest

from support.collection import photograph, use_stand_in


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    use_stand_in(monkeypatch)
    monkeypatch.setattr("os.fsync", lambda _file: None)


@pytest.fixture
def caption(didascalia, caplog):
    """Caption photos/a.png to c.png, and give all that is printed."""
    for number, name in enumerate("abc"):
        photograph(f"photos/{name}.png", number)

    def run(table="t.csv", *flags, folder="photos", status=0):
        caplog.clear()
        found, out, errors = didascalia(
            "caption", folder, *(["--output", table] if table else []), *flags
        )
        assert found == status, errors
        return out + errors + caplog.text

    return run
