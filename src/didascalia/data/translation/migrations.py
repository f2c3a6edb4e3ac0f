"""Move paid translations from the cache's older tables into today's."""

from didascalia.cache.identity import identity
from didascalia.cache.store import Store
from didascalia.data.translation.translators.base import Translator
from didascalia.settings.machine import machine
from didascalia.storage.files import digest

HEIR, DONE = "heir", "\0adopted"  # keys that no sentence has


def adopt_translations(translator: Translator, source: str, target: str, store: Store) -> None:
    """Sentences cached with no endpoint or model are assigned to the first translator that asks."""
    # Version 0.3 named a table by the settings alone, and earlier ones by the translator's name.
    by_settings = [identity(type(translator)(**dict(translator))), source, target]
    ours, earlier = (
        digest(k).encode() for k in (translator.cache_key(source, target), by_settings)
    )
    for key in (by_settings, [translator.name(source, target)]):
        old, done = Store.named("translations", key, 1, machine().cache), DONE + digest(key)
        if old.path != store.path and old.files() and not store.get([done]):
            if old.memoize([HEIR], lambda _: [{HEIR: ours}])[HEIR] not in (ours, earlier):
                return
            found = dict(old.select("entries", "SELECT key, value FROM entries"))
            found |= old.get(name for (name,) in old.select("rows", "SELECT key FROM rows"))
            known = store.get(found).keys() | {HEIR}
            store.put(
                {name: text for name, text in found.items() if name not in known} | {done: b"1"}
            )
