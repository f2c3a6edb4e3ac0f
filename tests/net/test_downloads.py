import hashlib
import random
import zipfile
from pathlib import Path

import pytest

from didascalia import DidascaliaError
from didascalia.net.fetch import fetch, unpack
from didascalia.net.http import stream
from didascalia.net.resources import Resource

CONTENT = random.Random(0).randbytes(600_000)
FILE = Resource("coco", "file.zip", f"sha256:{hashlib.sha256(CONTENT).hexdigest()}")


@pytest.fixture(autouse=True)
def _mirror(host, monkeypatch, empty_cache, no_waiting):
    (host.root / "file.zip").write_bytes(CONTENT)
    monkeypatch.setenv("DIDASCALIA_MIRROR_COCO", host.address)


def kept(cache):
    return [
        path for path in cache.glob("downloads/*/*") if path.name != ".lock" and path.stat().st_size
    ]


@pytest.mark.parametrize(
    "faults", [[], ["cut", "cut"], ["cut", "ignore-range"], [429, 503, "cut", 503]]
)
def test_a_download_survives(host, faults):
    host.faults = list(faults)
    assert fetch(FILE).read_bytes() == fetch(FILE).read_bytes() == CONTENT
    assert len(host.requests) == len(faults) + ("ignore-range" not in faults)
    assert ("Range" in host.requests[-1][1]) == ("cut" in faults)
    assert host.requests[0][1]["User-Agent"].startswith("didascalia/")


def test_waits_double_and_obey_retry_after(host, no_waiting):
    host.faults = [503, 503, 503, 429]
    fetch(FILE)
    assert no_waiting == [2, 4, 7]


def test_the_next_run_picks_up_where_one_gave_up(host):
    host.faults = ["cut", *[503] * 7]
    with pytest.raises(DidascaliaError, match=r"file\.zip: HTTP 503.*picks up from here"):
        fetch(FILE)
    assert fetch(FILE).read_bytes() == CONTENT
    assert host.requests[-1][1]["Range"] != "bytes=0-"


def test_a_wrong_checksum_is_named_and_not_kept(host, empty_cache):
    (host.root / "file.zip").write_bytes(CONTENT[:-1])
    with pytest.raises(
        DidascaliaError, match=rf"file\.zip has the checksum sha256:\w+, not {FILE.checksum}"
    ):
        fetch(FILE)
    assert not kept(empty_cache)


def test_an_error_page_with_status_200_is_named_and_not_kept(host, empty_cache):
    host.faults = ["html"]
    with pytest.raises(DidascaliaError, match="HTML page"):
        fetch(Resource("coco", "file.zip"))
    assert not kept(empty_cache)


def test_a_git_blob_id_is_checked_as_git_does(host):
    (host.root / "hello").write_bytes(b"hello\n")
    assert fetch(Resource("coco", "hello", "git:ce013625030ba8dba906f756967f9e9ca394464a")).exists()


def test_a_folder_stands_in_through_local_yaml(host, monkeypatch, tmp_path):
    monkeypatch.delenv("DIDASCALIA_MIRROR_COCO")
    (tmp_path / "local.yaml").write_text(f"mirrors:\n  coco: {host.root}\n")
    assert fetch(FILE) == host.root / "file.zip"
    assert not host.requests


def test_a_mirrors_password_is_in_no_message(host, monkeypatch):
    monkeypatch.setenv("DIDASCALIA_MIRROR_COCO", host.address.replace("//", "//me:secret@"))
    with pytest.raises(DidascaliaError, match="HTTP 404") as caught:
        fetch(Resource("coco", "absent"))
    assert "secret" not in str(caught.value)


def test_no_entry_of_an_archive_lands_outside_the_cache(host, empty_cache, tmp_path):
    with zipfile.ZipFile(host.root / "a.zip", "w") as archive:
        archive.writestr("../../../a.jpg", "a")
        archive.writestr(str(tmp_path / "b.jpg"), "b")
        archive.writestr("__MACOSX/b.jpg", "litter")
    assert [p.read_text() for p in unpack(Resource("coco", "a.zip"), ["a.jpg", "b.jpg"])] == [
        "a",
        "b",
    ]
    assert all(empty_cache in path.parents for path in tmp_path.rglob("*.jpg"))
    with pytest.raises(DidascaliaError, match="not a plain file name"):
        unpack(Resource("coco", "a.zip"), ["../a.jpg"])


def test_an_archive_that_expands_too_far_is_refused(host):
    with zipfile.ZipFile(host.root / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jpg", bytes(30_000_000))
    with pytest.raises(DidascaliaError, match="past the limit of 200 times"):
        unpack(Resource("coco", "a.zip"), ["a.jpg"])


def test_a_host_is_told_the_users_contact(host, monkeypatch):
    (host.root / "file").write_bytes(b"content")
    host.faults = [403]
    with pytest.raises(DidascaliaError, match=r"HTTP 403.*`contact` in local\.yaml"):
        list(stream(f"{host.address}/file"))
    Path("local.yaml").write_text("contact: me@example.org")
    assert list(stream(f"{host.address}/file")) == [b"content"]
    assert host.requests[-1][1]["User-Agent"].endswith(" (me@example.org)")
    monkeypatch.setenv("DIDASCALIA_CONTACT", "two\nlines")
    with pytest.raises(DidascaliaError, match="DIDASCALIA_CONTACT"):
        list(stream(f"{host.address}/file"))
