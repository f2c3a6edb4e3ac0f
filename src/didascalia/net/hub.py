"""Pretrained models from Hugging Face or a folder. No code in them is ever run."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from didascalia.cache.store import folder_digest
from didascalia.errors import DidascaliaError
from didascalia.settings.lock import Lock
from didascalia.storage.files import located, read_json

revisions: dict[str, str] = {}  # of the models that this process has loaded, for the record
WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
TEXT_FILES = ["*.json", "*.spm", "*.model", "*.jinja", "merges.txt", "vocab.txt"]
FEWEST_WORDS = 10
COMMIT = re.compile("[0-9a-f]{40}")
# What the presets and the built-in studies were measured with. They resolve without a network.
KNOWN_COMMITS = {
    "HuggingFaceTB/SmolVLM-500M-Instruct": "753c1752602b5e739af7a7fa6947a635051897a3",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "google-t5/t5-small": "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    "google/siglip2-base-patch16-224": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    "timm/inception_v3.tv_in1k": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "timm/resnet50.a1_in1k": "767268603ca0cb0bfe326fa87277f19c419566ef",
}


SIZES = {"HuggingFaceTB/SmolVLM-500M-Instruct": "1 GB", "google/siglip2-base-patch16-224": "1.5 GB"}
SIZES["torchvision/inception_v3"] = "0.1 GB"


def with_size(name: str) -> str:
    """A model's name, with the size of its download if that is large and known."""
    return f"{name} ({SIZES[name]})" if name in SIZES else name


def is_cached(name: str) -> bool:
    """Whether some revision of its weights is on this machine."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    return located(name).is_dir() or any(folder.glob("snapshots/*/*.safetensors"))


def identity(name: str) -> str:
    """What tells one model from another: its name on the hub, or the digest of its whole folder."""
    return folder_digest(folder) if (folder := located(name)).is_dir() else name


def locked(lock: Lock, name: str, revision: str | None) -> str | None:
    """The commit that a model's name and `revision` stand for. A folder counts by its files."""
    if located(name).is_dir():
        lock.record(f"folder {name}", identity(name)[:16])
        return revision
    if revision and COMMIT.fullmatch(revision):
        revisions[name] = revision  # also if the cache then has every answer, and nothing loads
        return revision
    wish = f"{name}@{revision}" if revision else name
    is_updated = lock.is_updated(f"model {wish}")

    def find() -> str | None:
        if wish in KNOWN_COMMITS and not is_updated:
            return KNOWN_COMMITS[wish]
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        with loading(name):
            config = try_to_load_from_cache(name, "config.json", revision=revision)
            if lock.online and (is_updated or not isinstance(config, str)):
                config = hf_hub_download(
                    name, "config.json", revision=revision, force_download=True
                )
        return Path(config).parent.name if isinstance(config, str) else None

    return lock.settle(f"model {wish}", find) or revision


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn the many ways in which a model fails to load into one message."""
    try:
        yield
    except Exception as error:  # the hub's clients share no base class
        raise DidascaliaError(
            f"Could not load the model {name}: {_reason(error)}. Check its name and the network, "
            "set HF_TOKEN if it is private or gated, point HF_ENDPOINT at a mirror, or name a "
            "folder that holds the whole model."
        ) from None


def _reason(error: BaseException) -> str:
    """The hub's own answer, if the error wraps one. Otherwise the error's first line."""
    cause: BaseException | None = error
    while cause:
        if (response := getattr(cause, "response", None)) is not None:
            message = getattr(cause, "server_message", None) or response.reason_phrase
            return f'the hub answered {response.status_code}, "{" ".join(message.split())}"'
        cause = cause.__cause__
    return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")


def model_file(name: str, file: str, revision: str | None) -> Path:
    """One of a model's files, from its folder or the hub."""
    if (folder := located(name)).is_dir():
        return folder / file
    from huggingface_hub import hf_hub_download

    with loading(name):
        try:  # the cached copy first: no wait without a network, and no new weights mid-study
            found = hf_hub_download(name, file, revision=revision, local_files_only=True)
        except FileNotFoundError:
            found = hf_hub_download(name, file, revision=revision)
    revisions[name] = Path(found).parent.name
    return Path(found)


def is_hub_name(place: str) -> bool:
    """Whether it is `owner/model` or `owner/model@revision`, with no folder `owner` here."""
    is_shaped = re.fullmatch(r"\w[\w.-]*/[\w.-]+(@[\w.-]+)?", place)
    return bool(is_shaped) and not Path(place).parent.exists()


def has_file(place: str, file: str) -> bool:
    """Whether the hub's `owner/model[@revision]` has this file. The cache answers if it can."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError

    name, _, revision = place.partition("@")
    with loading(name):
        if known := try_to_load_from_cache(name, file, revision=revision or None):
            return isinstance(known, str)  # otherwise it is known not to exist
        with suppress(EntryNotFoundError):
            return bool(hf_hub_download(name, file, revision=revision or None))
    return False


def snapshot(place: str, required: str, patterns: list[str]) -> Path:
    """The matching files of `owner/model[@revision]`; without a network, as last fetched."""
    from huggingface_hub import hf_hub_download, snapshot_download

    name, _, revision = place.partition("@")
    with loading(name):
        hf_hub_download(name, required, revision=revision or None)  # before any large file
        return Path(snapshot_download(name, revision=revision or None, allow_patterns=patterns))


def weights_file(name: str, revision: str | None) -> Path:
    """A model's `model.safetensors`."""
    return model_file(name, "model.safetensors", revision)


def model_folder(name: str, revision: str | None, vocabulary: bool = True) -> Path:
    """A folder with a model's settings, its weights (whole or in shards) and its `vocabulary`."""
    if (folder := located(name)).is_dir():
        return folder
    small = TEXT_FILES if vocabulary else ["config.json", "*.index.json"]
    with loading(name):
        try:  # the cached copy first, as above
            folder = _with_weights(name, small, revision=revision, local_files_only=True)
        except FileNotFoundError:
            folder = _with_weights(name, small, revision=revision)
    revisions[name] = folder.name
    return folder


def download(name: str, revision: str | None) -> None:
    """Bring all of a model into the cache, of which `model_folder` may have needed only part."""
    if not located(name).is_dir():
        try:
            _with_weights(name, TEXT_FILES, revision=revision)
        except Exception:  # without a network, what is cached has to do
            model_folder(name, revision)


def weight_files(folder: Path, name: str = WEIGHTS[0]) -> list[Path]:
    """The file `name` in a model's folder, or the shards that stand for it."""
    if (index := folder / f"{name}.index.json").exists() and not (folder / name).exists():
        return [folder / shard for shard in sorted(set(read_json(index)["weight_map"].values()))]
    return [folder / name]


def _with_weights(name: str, patterns: list[str], **options: Any) -> Path:
    from huggingface_hub import snapshot_download

    for weights in WEIGHTS:
        wanted = [*patterns, weights, weights.replace(".", "-*-of-*.")]
        folder = snapshot_download(name, allow_patterns=wanted, ignore_patterns="*/*", **options)
        if all(map(Path.exists, weight_files(Path(folder), weights))):
            return Path(folder)
    raise FileNotFoundError(f"it has no {' or '.join(WEIGHTS)}")


def pretrained(auto_class: Any, name: str, revision: str | None, **options: Any) -> Any:
    """`from_pretrained` of a transformers class, likewise from the cached copy first."""
    from huggingface_hub import try_to_load_from_cache
    from transformers.utils import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()
    # Or transformers would ask an outside service to convert a model that has no safetensors.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    name = str(located(name))
    options |= {"revision": revision, "trust_remote_code": False}
    with loading(name):
        try:
            loaded = _checked(auto_class.from_pretrained(name, local_files_only=True, **options))
        except Exception:  # with part of a model cached, transformers guesses, and fails anyhow
            loaded = _checked(auto_class.from_pretrained(name, **options))
    if not Path(name).is_dir() and (
        config := try_to_load_from_cache(name, "config.json", revision=revision)
    ):
        revisions[name] = Path(str(config)).parent.name
    return loaded


def _checked(loaded: Any) -> Any:
    """Refuse the empty tokenizer that transformers builds when the vocabulary is missing."""
    added = getattr(loaded, "added_tokens_decoder", None)
    if added is not None and len(loaded) - len(added) < FEWEST_WORDS:
        raise ValueError("its tokenizer's vocabulary is missing")
    return loaded
