"""Checked downloads into the cache."""

import hashlib
from pathlib import Path

from filelock import FileLock

from didascalia.utils.cache import remembered_digests
from didascalia.utils.download.resources import Resource, local_mirror
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import digest, file_digest
from didascalia.utils.machine import machine
from didascalia.utils.progress import Progress, log


def download(output: Path, resource: Resource) -> None:
    """Fill the cache. Later stages call `fetch` too, so an emptied cache only costs time."""
    log.info(f"{resource.name} is at {fetch(resource)}")


def fetch(resource: Resource) -> Path:
    """The resource as a file that matches its checksum."""
    from didascalia.utils.download.http import without_secrets  # `requests` is slow to import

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
    from didascalia.utils.download.http import stream, without_secrets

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
