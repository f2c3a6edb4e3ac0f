"""Pretrained models from Hugging Face or a folder, as safetensors only."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from didascalia.utils.cache import remembered_digests
from didascalia.utils.errors import DidascaliaError
from didascalia.utils.files import digest, located

revisions: dict[str, str] = {}  # of the models that this process has loaded, for the record


def identity(name: str) -> str:
    """What tells one model from another: its name on the hub, or the digest of its whole folder."""
    if not (folder := located(name)).is_dir():
        return name
    found = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    files = [file for file in found if not any(part.startswith(".") for part in file.parts)]
    return digest([[*map(str, files)], remembered_digests(folder / file for file in files)])


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn the many ways in which a model fails to load into one message."""
    try:
        yield
    except Exception as error:  # the hub's clients share no base class
        reason = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        raise DidascaliaError(
            f"Could not load the model {name}: {reason}. Check its name and the network, point "
            "HF_ENDPOINT at a mirror, or name a folder that holds the model as safetensors."
        ) from None


def weights_file(name: str, revision: str | None) -> Path:
    """A model's `model.safetensors`, downloaded if need be."""
    from huggingface_hub import hf_hub_download

    with loading(name):
        try:  # the cached copy first: no wait without a network, and no new weights mid-study
            found = hf_hub_download(
                name, "model.safetensors", revision=revision, local_files_only=True
            )
        except FileNotFoundError:
            found = hf_hub_download(name, "model.safetensors", revision=revision)
    revisions[name] = Path(found).parent.name
    return Path(found)


def pretrained(auto_class: Any, name: str, revision: str | None, **options: Any) -> Any:
    """`from_pretrained` of a transformers class, likewise from the cached copy first."""
    from huggingface_hub import try_to_load_from_cache
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    name = str(located(name))
    options |= {"revision": revision, "trust_remote_code": False}
    with loading(name):
        try:
            loaded = auto_class.from_pretrained(name, local_files_only=True, **options)
        except (OSError, ValueError, TypeError):
            loaded = auto_class.from_pretrained(name, **options)
    if not Path(name).is_dir() and (
        config := try_to_load_from_cache(name, "config.json", revision=revision)
    ):
        revisions[name] = Path(str(config)).parent.name
    return loaded
