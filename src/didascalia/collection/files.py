"""Write a file that is the user's, so that only its content changes."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path

from didascalia.errors import DidascaliaError
from didascalia.storage.files import atomic, check_folder, content_of


class ChangedMeanwhileError(DidascaliaError):
    """Another program saved the file after we had read it."""


def check_replaceable(path: Path) -> None:
    """Refuse a file that its owner has protected, or whose hard link writing would break."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        raise DidascaliaError(
            f"{path} leads into a loop of symbolic links. Mend the link, or choose another name."
        ) from None
    if path.is_dir():
        raise DidascaliaError(f"{path} is a folder. Move it away, or choose another name.")
    if not status.st_mode & 0o222 or not os.access(path, os.W_OK):
        raise DidascaliaError(f"{path} is read-only. Make it writable, or work on a copy.")
    if status.st_nlink > 1:
        raise DidascaliaError(
            f"{path} has a hard link, which writing would break. Use a symbolic link or a copy."
        )


def replace(path: Path, before: bytes, after: bytes) -> None:
    """Replace `before` atomically, through any symbolic link, and keeping the mode and owner."""
    check_replaceable(path)
    check_folder(path)
    with atomic(real := path.resolve()) as temporary:
        temporary.touch()
        with suppress(OSError):  # a new file, or one that is not ours to give away
            shutil.copystat(real, temporary)
            os.chown(temporary, -1, real.stat().st_gid)
            os.chown(temporary, real.stat().st_uid, -1)
        with temporary.open("wb") as file:
            file.write(after)
            file.flush()
            os.fsync(file.fileno())  # this is slow, so it comes before the check below
        if content_of(real) != before:
            raise ChangedMeanwhileError(f"{path} was saved while we wrote it. Run this again.")
