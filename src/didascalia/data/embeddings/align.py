"""Pick out the vectors of a vocabulary's words."""

import codecs
import gzip
import re
import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import smart_open
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from safetensors.numpy import save_file

from didascalia.data.embeddings.settings import ALIGNED, COVERAGE, ReadyVectors
from didascalia.data.embeddings.skipgram import FILE, RECORD
from didascalia.data.text.tokens import fold
from didascalia.data.text.vocabulary import SPECIAL_TOKENS, Vocabulary
from didascalia.errors import DidascaliaError
from didascalia.net.fetch import fetch
from didascalia.net.resources import Resource
from didascalia.progress import log
from didascalia.storage.files import read_json, write_json

MAX_VECTORS = 500_000  # published files put the most frequent words first
FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def align(
    output: Path,
    vocabulary: Path,
    ready: ReadyVectors | None,
    width: int,
    skipgram: Path | None = None,
) -> None:
    """Store the vectors of the vocabulary's words, at most `width` wide, and their coverage."""
    if ready:
        vectors = ready.file or fetch(Resource.at(str(ready.address), ready.checksum))
    else:
        assert skipgram
        vectors = skipgram / FILE
    known, table = Vocabulary.load(vocabulary), read_vectors(vectors)
    # A cased file's most frequent spelling of each word.
    spelt = {
        fold(unicodedata.normalize("NFC", key), known.language): key
        for key in reversed(table.index_to_key)
        if key
    }
    words = list(enumerate(known.words))[len(SPECIAL_TOKENS) :]
    found = {n: key for n, word in words if (key := spelt.get(word, word)) in table}
    if not found:
        raise DidascaliaError(
            f"{vectors} has no word of the {known.language} captions. "
            f"Check the `text` or `vectors` of `languages.{known.language}` in params.yaml."
        )
    rows = np.stack([table[key] for key in found.values()]).astype(np.float32)
    if rows.shape[1] > width:  # keep the directions in which these words differ most
        rows = rows @ np.linalg.eigh(rows.T @ rows)[1][:, ::-1][:, :width]
    save_file(
        {"numbers": np.array([*found]), "vectors": np.ascontiguousarray(rows)}, output / ALIGNED
    )
    missing = [word for number, word in words if number not in found]
    coverage = len(found) / len(words)
    facts = {"coverage": coverage, "most_frequent_missing": missing[:50]}
    write_json(output / COVERAGE, facts | (read_json(skipgram / RECORD) if skipgram else {}))
    log.info(f"vectors for {len(found):,} of {len(words):,} words ({coverage:.1%})")


def read_vectors(path: Path) -> Any:
    """gensim's `KeyedVectors` from a word2vec or fastText file, as text or binary."""
    try:
        with smart_open.open(path, "rb") as file:
            start = file.read(4096)
        if start.startswith(FASTTEXT_MAGIC):
            return load_facebook_vectors(str(path))
        return KeyedVectors.load_word2vec_format(
            str(path),
            binary=not _is_text(start),
            no_header=not re.match(rb"(\xef\xbb\xbf)?\d+ \d+\s*\n", start),
            encoding="utf-8-sig",
            unicode_errors="replace",
            limit=MAX_VECTORS,
        )
    except (ValueError, EOFError, NotImplementedError, gzip.BadGzipFile) as error:
        raise DidascaliaError(
            f"{path} does not hold word2vec or fastText vectors ({str(error)[:100]}). "
            "Get it again; a gensim model must first be saved with `save_word2vec_format`."
        ) from None


def _is_text(start: bytes) -> bool:
    try:
        return "\0" not in codecs.getincrementaldecoder("utf-8")().decode(start)
    except UnicodeDecodeError:
        return False
