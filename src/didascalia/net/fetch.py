"""Checked downloads into the cache."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from didascalia.cache.store import remembered_digests
from didascalia.errors import DidascaliaError
from didascalia.net.resources import Resource, local_mirror
from didascalia.progress import Progress, log
from didascalia.settings.machine import machine
from didascalia.storage.archives import entries
from didascalia.storage.files import digest, file_digest, write_bytes


def download(output: Path, resource: Resource) -> None:
    """Fill the cache. Later stages call `fetch` too, so an emptied cache only costs time."""
    log.info(f"{resource.name} is at {fetch(resource)}")


def fetch(resource: Resource) -> Path:
    """The resource as a file that matches its checksum."""
    from didascalia.net.http import without_secrets  # `requests` is slow to import

    if local := resource.local():
        _verify(local, resource, str(local))
        return local
    if folder := local_mirror(resource.origin):
        raise DidascaliaError(
            f"{folder} stands in for {resource.origin} but has no {resource.path}. "
            "Put the file there, or remove the mirror to download it."
        )
    query = resource.query and f"?{resource.query}"
    identity = digest(resource.checksum or without_secrets(resource.address) + query)
    target = machine().cache / "downloads" / identity[:16] / (resource.name or "file")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / ".lock"):
        if not target.exists():
            _transfer(resource, target)
    return target


def _transfer(resource: Resource, target: Path) -> None:
    from didascalia.net.http import stream, without_secrets

    partial = target.with_name(f"{target.name}.part")
    with partial.open("ab") as file:
        resumed = file.tell()
        progress = Progress(f"bytes of {resource.name}", None, initial=resumed)
        for chunk in stream(resource.address, resumed):
            file.write(chunk)
            progress.update(len(chunk))
    try:
        _verify(partial, resource, without_secrets(resource.address))
    except DidascaliaError:
        partial.unlink()
        if not resumed:
            raise
        _transfer(resource, target)  # what an earlier run left may have been the bad part
    else:
        partial.replace(target)


def _verify(path: Path, resource: Resource, shown: str) -> None:
    if resource.checksum is None:
        return
    kind = resource.checksum.split(":")[0]
    if kind == "git":
        content = path.read_bytes()
        found = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
    else:
        found = remembered_digests([path])[0] if kind == "sha256" else file_digest(path, kind)
    if f"{kind}:{found}" != resource.checksum:
        raise DidascaliaError(
            f"{shown} has the checksum {kind}:{found}, not {resource.checksum}, and was not used. "
            f"If this copy is meant to differ, give its checksum for `{resource.name}` under the "
            "study's `source.checksums` in params.yaml."
        )


def unpack(resource: Resource, names: Sequence[str]) -> list[Path]:
    """Where the archive's files called `names` now are; those that it lacks do not exist there.

    Entries are picked by their last name alone and written under ours, so no path in an
    archive can lead anywhere.
    """
    identity = digest(resource.checksum or remembered_digests([fetch(resource)]))
    folder = machine().cache / "unpacked" / identity[:16]
    targets = [folder / plain_name(name) for name in names]
    if missing := {target.name for target in targets if not target.exists()}:
        for name, content in entries(fetch(resource), missing):
            write_bytes(folder / name, content)
    return targets


def plain_name(name: str) -> str:
    """`name`, which came from a downloaded file and is about to be joined to a folder."""
    if name in ("", ".", "..") or any(character in name for character in "/\\\0"):
        raise DidascaliaError(
            f"The data set names a file {name!r}, which is not a plain file name. "
            "Get the data set again from its publisher."
        )
    return name
