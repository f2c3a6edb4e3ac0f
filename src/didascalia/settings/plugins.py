"""The one way from a `kind` to its class: a built-in name, or a plug-in's `module:Class`."""

import ast
import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from pydantic import BeforeValidator, PlainSerializer

from didascalia.errors import DidascaliaError
from didascalia.settings.schema import Settings, suggest
from didascalia.storage.files import file_digest

PLUGIN = re.compile(r"\w+(\.\w+)*:\w+")
_are_allowed = ContextVar("are_allowed", default=True)
_loaded: set[str] = set()  # the top-level modules of this process's plug-ins


class Component(Settings):
    """The settings of a part that `kind` chooses."""

    kind: str = ""

    @property
    def is_plugin(self) -> bool:
        """Whether its code is the user's."""
        return ":" in self.kind

    def code(self) -> list[str]:
        """The digests of a plug-in's source files. A built-in's code counts by its `version`."""
        return sorted(map(file_digest, source_files(self.kind))) if self.is_plugin else []

    def __reduce__(self) -> Any:
        # Snakemake hands a job its params by pickle, and the job must find the class as we did.
        return _blank, (f"{type(self).__module__}:{type(self).__qualname__}",), self.__getstate__()


def by_kind(
    base: type[Component], built_in: Mapping[str, type[Component]], parent: str = ""
) -> tuple[Any, ...]:
    """Marks a setting that may be any kind of `base`, as in `Annotated[Base, *by_kind(...)]`.

    A plug-in subclasses `base`. One with a state, such as a network, subclasses the public class
    that `parent` names instead, and has its settings as an inner class `Settings`.
    """

    def validate(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        kind = value.get("kind", base.model_fields["kind"].default)
        if isinstance(kind, str) and kind in built_in:
            return built_in[kind].model_validate(value)
        if not (isinstance(kind, str) and PLUGIN.fullmatch(kind)):
            problem = f"unknown kind {kind!r}" if kind else "the key `kind` is missing"
            hint = suggest(str(kind), [*filter(None, built_in), "a plug-in's module:Class"])
            raise ValueError(f"{problem}. {hint}")
        return _plugin_settings(kind, base, parent or base.__name__).model_validate(value)

    def dump(settings: Component, info: Any) -> Any:
        return settings.model_dump(mode=info.mode, exclude_unset=info.exclude_unset)

    return BeforeValidator(validate), PlainSerializer(dump)


@contextmanager
def allowing_plugins(allowed: bool) -> Iterator[None]:
    """Settings that are validated inside this may name a plug-in only if that is `allowed`."""
    token = _are_allowed.set(allowed)
    try:
        yield
    finally:
        _are_allowed.reset(token)


def load_class(kind: str) -> Any:
    """The class `module:Class`, from an installed package or else from the project's folder."""
    module, _, name = kind.partition(":")
    if (package := module.partition(".")[0]) not in {"didascalia", *_loaded}:
        # Last, so that the project's files hide no library. For DVC_ROOT, see `located`.
        folders = (str(Path(folder).resolve()) for folder in ("", os.environ.get("DVC_ROOT", "")))
        sys.path.extend(folder for folder in folders if folder not in sys.path)
        invalidate_caches()
        _loaded.add(package)
    return reduce(getattr, name.split("."), import_module(module))


def source_files(kind: str) -> set[Path]:
    """A plug-in's file, and all that it imports from its own package or from the project."""
    load_class(kind)
    module = kind.partition(":")[0]
    package = module.partition(".")[0]
    file = Path(inspect.getfile(sys.modules[module]))
    root = file.parents[module.count(".") + (file.stem == "__init__")]
    is_installed = root.name in ("site-packages", "dist-packages")
    files, waiting = set(), [module]
    while waiting:
        parts = waiting.pop().split(".")
        if is_installed and parts[0] != package:
            continue
        waiting += [".".join(parts[:-1])] if parts[:-1] else []
        for path in (root.joinpath(*parts, "__init__.py"), root / f"{'/'.join(parts)}.py"):
            if path.is_file() and path not in files:
                files.add(path)
                waiting += _imports(path, ".".join(path.parent.relative_to(root).parts))
    return files | {file}


def describe_crash(error: BaseException) -> str | None:
    """One line with the last place in a plug-in's code that `error` came through, if any."""
    places = [
        f"{frame.f_code.co_filename}, line {line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] in _loaded
    ]
    return f"{places[-1]}: {type(error).__name__}: {error}" if places else None


def _plugin_settings(kind: str, base: type[Component], parent: str) -> type[Component]:
    if not _are_allowed.get():
        raise ValueError(
            f"`{kind}` is a plug-in, and its code runs only if you ask. If you trust it, give "
            "--allow-plugins, or `allow_plugins=True` in Python"
        )
    try:
        found = load_class(kind)
    except Exception as error:  # the user's code may raise anything
        hint = f"{error}. Its file must be in this folder, or its package installed"
        problem = describe_crash(error) or (hint if isinstance(error, ImportError) else error)
        raise ValueError(f"`{kind}` cannot be loaded: {problem}") from None
    if load_class(f"didascalia:{parent}") not in getattr(found, "__mro__", ()):
        raise ValueError(f"`{kind}` must be a subclass of `didascalia.{parent}`")
    if not issubclass(settings := getattr(found, "Settings", found), base):
        raise ValueError(f"`{kind}.Settings` must be a subclass of `{parent}.Settings`")
    if inspect.isabstract(found):
        raise ValueError(f"`{kind}` must define {', '.join(sorted(found.__abstractmethods__))}")
    return settings


def _imports(file: Path, package: str) -> Iterator[str]:
    """Every name that a file imports, also inside its functions. Some are no modules."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise DidascaliaError(f"{file}, line {error.lineno}: {error.msg}.") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def _blank(kind: str) -> Any:
    return object.__new__(load_class(kind))
