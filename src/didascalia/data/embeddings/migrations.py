"""Keep the Wikipedia text that older caches hold without its dump's date."""

from didascalia.cache.store import remembered_digests
from didascalia.data.embeddings.wikipedia import text_cache
from didascalia.storage.files import write_bytes


def adopt_undated_text(wiki: str, words: int) -> str | None:
    """File such text under a name made of its digest, and give that name for the lock."""
    if not (old := text_cache(wiki, "latest", words)).exists():
        return None
    dump = f"latest {remembered_digests([old])[0][:16]}"
    if not (new := text_cache(wiki, dump, words)).exists():
        write_bytes(new, old.read_bytes())
    return dump
