import sqlite3

import pytest

from didascalia.cache.store import Store

pytestmark = pytest.mark.usefixtures("empty_cache")


def memoized(keys, identity="upper"):
    """The values, and the keys that had to be computed."""
    asked = []

    def compute(missing):
        for key in missing:
            if key == "kill":
                raise KeyboardInterrupt
            asked.append(key)
            yield {key: key.upper().encode()} if key != "fails" else {}

    return Store.named("test", identity, 1).memoize(keys, compute), asked


def test_each_key_is_computed_once_for_each_identity():
    assert memoized(["a", "b", "a", "fails"]) == ({"a": b"A", "b": b"B"}, ["a", "b", "fails"])
    assert memoized(["b", "c", "fails"]) == ({"b": b"B", "c": b"C"}, ["c", "fails"])
    assert memoized(["b"], "another")[1] == ["b"]


def test_a_finished_batch_outlives_a_kill():
    with pytest.raises(KeyboardInterrupt):
        memoized(["a", "kill", "b"])
    assert memoized(["a", "b"])[1] == ["b"]


@pytest.mark.parametrize(
    "damage",
    [
        "value = x'00'",
        "value = NULL",
        "value = 7",
        "checksum = NULL",
        "(value, checksum) = (SELECT value, checksum FROM rows WHERE key = 'b')",
    ],
)
def test_a_damaged_row_is_computed_again(damage):
    memoized(["a", "b"])
    with sqlite3.connect(Store.named("test", "upper", 1).path) as database:
        database.execute(f"UPDATE rows SET {damage} WHERE key = 'a'")
    assert memoized(["a", "b"]) == ({"a": b"A", "b": b"B"}, ["a"])
    assert memoized(["a"])[1] == []


def test_each_host_writes_its_own_file_and_reads_the_others(tmp_path, monkeypatch):
    def on(host):
        monkeypatch.setattr("socket.gethostname", lambda: host)
        return Store(tmp_path / "a.v1.sqlite")

    on("one").put({"a": b"1"})
    before = on("one").path.read_bytes()
    assert on("two").memoize("ab", lambda keys: [dict.fromkeys(keys, b"2")]) == {
        "a": b"1",
        "b": b"2",
    }
    assert on("one").path.read_bytes() == before
    on("one").path.rename(tmp_path / "a.v1.sqlite")  # as a cache without hosts has it
    assert on("three").get("abc") == {"a": b"1", "b": b"2"}
    on("two").path.write_bytes(b"half written" * 400)
    assert on("three").get("abc") == {"a": b"1"}
