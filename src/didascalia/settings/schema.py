"""The base of every typed setting, and its validation, with errors that a user can act on."""

import difflib
import os
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    StringConstraints,
    ValidationError,
    model_validator,
)

from didascalia.errors import DidascaliaError
from didascalia.settings.lock import Lock, Pin
from didascalia.storage.files import as_written, digest, located, versioned_copy

PUBLISHED = "published"  # in the lock, for data that no local copy stands in for
LANGUAGE_CODE = r"[a-z]{2,3}(-[A-Za-z0-9]{1,20}){0,3}"


def _language_code(code: str) -> str:
    if not re.fullmatch(LANGUAGE_CODE, code):
        raise ValueError(f"expected a language code such as it, sw or pt-BR, not {code!r}")
    return code


# Both become parts of file names. `de-human` is German under a label of its own.
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,60}$")]
LanguageCode = Annotated[str, AfterValidator(_language_code)]
# `borrow: coco` means `borrow: {kind: coco}`.
ByKind = BeforeValidator(lambda value: {"kind": value} if isinstance(value, str) else value)


def user_path(path: Any) -> Any:
    """The file or folder that a setting names, or its versioned copy if it is missing."""
    if not isinstance(path, str):
        return path
    posix = path.replace("\\", "/")  # from Windows
    places = map(located, [Path(path), Path(posix), versioned_copy(path), versioned_copy(posix)])
    return next(filter(os.path.exists, places), Path(posix))


# Marks a path to the user's own files, as in `Annotated[FilePath, *USER_PATH]`.
USER_PATH = (
    BeforeValidator(user_path),
    PlainSerializer(lambda path: str(as_written(path)), when_used="json"),
)


class Settings(BaseModel):
    """Typed, frozen settings."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,  # a job uses a few of these classes, and should not pay for building all
    )
    # The fields that stay out of keys: they cannot change a result, or `fingerprint` covers them.
    unkeyed: ClassVar[frozenset[str]] = frozenset()
    _pin: Any = None
    _needs: tuple[Any, ...] = ()

    def fingerprint(self) -> Any:
        """What the local files behind these settings hold, for keys."""

    def code(self) -> list[str]:
        """The digests of the user's own code behind these settings, for keys."""
        return []

    def resolved(self, lock: Lock) -> Self:
        """A copy with values in place of wishes. By default, its sections resolve themselves."""
        sections = {name: value for name, value in self if isinstance(value, Settings)}
        return self.model_copy(update={name: s.resolved(lock) for name, s in sections.items()})

    def pinned(self, lock: Lock, name: str, needs_network: bool = False) -> Self:
        """A copy whose keys take the lock's `name` in place of this machine's `local_state`."""
        copy = self.needing(pin := lock.pin(name, self.local_state, needs_network))
        copy._pin = pin
        return copy

    def local_state(self) -> str | None:
        """What this machine has behind these settings, in a few words for the lock."""
        fingerprint = self.fingerprint()
        return f"local copy {digest(fingerprint)[:16]}" if _has_content(fingerprint) else PUBLISHED

    def download_models(self) -> None:
        """Bring the pretrained models of these settings and their sections into the hub's cache."""
        for _, section in self:
            if isinstance(section, Settings):
                section.download_models()

    def is_mirrored(self) -> bool:
        """Whether the lock names a local copy of published data."""
        return self._pin is not None and self._pin.value != PUBLISHED

    def needing(self, pin: Pin) -> Self:
        """A copy whose jobs run only on a machine that meets `pin`."""
        copy = self.model_copy()
        copy._needs += (pin,)
        return copy

    @property
    def pin(self) -> Pin | None:
        """What `pinned` put in place of the fingerprint."""
        return self._pin

    def needs(self) -> list[Pin]:
        """What these settings and their sections ask of the machine."""
        sections = [value for _, value in self if isinstance(value, Settings)]
        return [*self._needs, *(pin for section in sections for pin in section.needs())]

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, content: Any) -> Any:
        if not isinstance(content, dict):
            return content
        for key in content:
            if key not in cls.model_fields:
                shown = str(key).encode(errors="replace").decode()
                if ":" in shown:
                    raise ValueError(f"`{shown}` needs a space after its colon")
                raise ValueError(f"unknown key `{shown}`. {suggest(shown, [*cls.model_fields])}")
        return content


S = TypeVar("S", bound=Settings)


def _has_content(value: Any) -> bool:
    return any(map(_has_content, value)) if isinstance(value, list | tuple) else bool(value)


def suggest(wrong: str, choices: list[str]) -> str:
    """A sentence that names the likely choice, or all of them."""
    close = difflib.get_close_matches(wrong, choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(choices)}."


def validate(kind: type[S], content: Any, path: Path | str, *parents: str) -> S:
    """Type `content`, which stands in `path` under the keys `parents`."""
    try:
        return kind.model_validate(content)
    except ValidationError as errors:
        error = errors.errors()[0]
        place = ".".join([*parents, *_keys_of(error["loc"], content)])
        problem = error["msg"].removeprefix("Value error, ").rstrip(".")
        if error["type"] == "missing":
            problem = f"the key `{error['loc'][-1]}` is missing"
        elif error["type"] == "path_not_directory":
            problem = f"there is no folder {error['input']}. Put it there, or correct the path"
        elif error["type"] == "model_type" and re.match(r"\w+:\S", str(error["input"])):
            problem = f"`{error['input']}` needs a space after its colon"
        elif error["type"] == "int_from_float":
            problem = f"{error['input']} is no whole number. Write thousands without a point"
        elif error["type"] != "value_error" and not isinstance(error["input"], dict):
            problem += f", not {error['input']!r}"
        stop = "" if problem.endswith("?") else "."
        raise DidascaliaError(f"{path}: {place + ': ' if place else ''}{problem}{stop}") from None


def _keys_of(location: tuple[int | str, ...], content: Any) -> list[str]:
    """The steps of a pydantic location that the user wrote; the others name union members."""
    keys = []
    for step in location:
        if (isinstance(content, dict) and step in content) or (
            isinstance(content, list) and isinstance(step, int)
        ):
            keys.append(str(step))
            content = content[step]  # type: ignore[index]
    return keys
