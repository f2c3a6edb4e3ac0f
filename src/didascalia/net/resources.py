"""What can be downloaded, and what may stand in for it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

from pydantic import StringConstraints

from didascalia.errors import DidascaliaError
from didascalia.settings.machine import machine
from didascalia.storage.files import located

# `git` is a git blob id, the only checksum that some repositories publish.
Checksum = Annotated[
    str,
    StringConstraints(pattern=r"^(sha256:[0-9a-f]{64}|md5:[0-9a-f]{32}|git:[0-9a-f]{40})$"),
]
ORIGINS = {
    # COCO's own host name fails certificate checks; this is the bucket behind it.
    "coco": "https://s3.amazonaws.com/images.cocodataset.org",
    "karpathy": "https://cs.stanford.edu/people/karpathy/deepimagesent",
    "mscoco-it": "https://raw.githubusercontent.com/crux82/mscoco-it/"
    "a17da43a543496cdd7175596d44d03bee40984f9/mscoco-it",
    "flickr8k": "https://github.com/jbrownlee/Datasets/releases/download/Flickr8k",
    "flickr8k-cn": "https://raw.githubusercontent.com/li-xirong/flickr8kcn/"
    "a19b9aa4a7ad2a42741460d9f47385637ae270cd/data",
    "multi30k": "https://raw.githubusercontent.com/multi30k/dataset/"
    "a3d2e0d26b56f3846f66a952536ffed4e401d05a/data",
    "xm3600": "https://google.github.io/crossmodal-3600/web-data",
    "wikipedia": "https://dumps.wikimedia.org",
}


def is_address(text: str) -> bool:
    """Whether `text` is a web address, not a path."""
    return text.lower().startswith(("http://", "https://"))


def local_mirror(origin: str) -> Path | None:
    """The folder that this machine has in place of `origin`, if any."""
    mirror = machine().mirrors.get(origin)
    if not mirror or is_address(mirror):
        return None
    folder = located(mirror).expanduser()
    if not folder.is_dir():
        raise DidascaliaError(
            f"The mirror of {origin} is set to {folder}, which is not a folder. "
            "Correct it in local.yaml or in its DIDASCALIA_MIRROR_ variable."
        )
    return folder


def find_local(origin: str, *patterns: str) -> Path | None:
    """The first match of the glob `patterns` in the folder that stands in for `origin`."""
    folder = local_mirror(origin)
    matches = (
        (path for pattern in patterns for path in sorted(folder.glob(pattern))) if folder else ()
    )
    return next(iter(matches), None)


@dataclass(frozen=True)
class Resource:
    """A file on a host, and its checksum where one is known."""

    origin: str  # a key of ORIGINS, or a host name
    path: str
    checksum: str | None = None
    home: str = ""  # the address of an origin that is not built in
    query: str = ""

    @classmethod
    def at(cls, address: str, checksum: str | None = None) -> "Resource":
        """The resource at a whole address."""
        url = urlsplit(address)
        home = f"{url.scheme}://{url.netloc}"
        return cls(url.hostname or "", unquote(url.path).lstrip("/"), checksum, home, url.query)

    @property
    def name(self) -> str:
        """The file's name."""
        return self.path.rsplit("/", 1)[-1]

    @property
    def address(self) -> str:
        """Where this machine gets it: from a mirror, or from its own host."""
        mirror = machine().mirrors.get(self.origin, "")
        base = mirror if is_address(mirror) else self.home or ORIGINS[self.origin]
        return f"{base.rstrip('/')}/{quote(self.path)}" + (f"?{self.query}" if self.query else "")

    def expecting(self, checksums: Mapping[str, str]) -> "Resource":
        """This resource with the checksum that a study gives for its file name, if it does."""
        return replace(self, checksum=checksums.get(self.name, self.checksum))

    def local(self) -> Path | None:
        """Its copy in a local mirror, if there is one."""
        return find_local(self.origin, self.path, self.name)
