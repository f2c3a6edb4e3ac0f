"""The one error that users are meant to see, and how a program ends on it."""

import errno
import sys
from collections.abc import Callable, Iterable


class DidascaliaError(Exception):
    """Something the user can mend. The message names the file, the place and the cure."""


def describe_error(error: DidascaliaError | OSError) -> str:
    """One message for what a user can mend."""
    if isinstance(error, DidascaliaError):
        return str(error)
    message = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message += " Free some space and run the same command again."
    return message


def exit_status(action: Callable[[], int | None]) -> int:
    """Run `action`, turning what a user can mend into one message instead of a traceback."""
    try:
        return action() or 0
    except BrokenPipeError:  # `| head` has seen enough
        sys.stdout = None  # or Python reports it again while flushing at exit
        return 141
    except (DidascaliaError, OSError) as error:
        print(f"error: {describe_error(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def some(items: Iterable[object], limit: int = 3) -> str:
    """The first few of `items`, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
