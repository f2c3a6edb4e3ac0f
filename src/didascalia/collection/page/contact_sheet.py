"""Photographs with their captions as one HTML page, which needs no other file."""

import base64
from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment

from didascalia.collection.page.loopback import jpeg_bytes
from didascalia.collection.page.session import Filter, ReviewSession
from didascalia.collection.sheets import refuse_to_overwrite
from didascalia.images.opening import BadImageError
from didascalia.storage.files import atomic

THUMBNAIL = 400  # pixels
PAGE = Environment(autoescape=True).from_string("""<!doctype html>
<html lang="{{ language }}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title>
<style>
  body { font: 16px/1.4 system-ui, sans-serif; display: grid; gap: 1rem;
    grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); }
  figure { margin: 0; break-inside: avoid; overflow-wrap: anywhere; }
  img { width: 100%; aspect-ratio: 4 / 3; object-fit: contain; }
</style>
{% for picture, text, name, is_open in figures %}<figure>
<img src="data:image/jpeg;base64,{{ picture }}" alt="{{ text }}" loading="lazy">
<figcaption dir="auto">{{ text }}<br>
<small lang="en">{{ name }}{{ " · unchecked" if is_open }}</small></figcaption>
</figure>
{% endfor %}</html>
""")


def save_contact_sheet(session: ReviewSession, path: Path) -> str:
    """Write the page of all its photographs, and return what to tell the user."""
    refuse_to_overwrite(path)
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(contact_sheet(session, Filter()))
    return f"Wrote {path}."


def contact_sheet(session: ReviewSession, wanted: Filter) -> Iterator[str]:
    """The page, piece by piece. Unusable photographs are left out, unless they are `wanted`."""

    def figures() -> Iterator[tuple[str, str, str, bool]]:
        for number in sorted(session.matching(0, 1, wanted), key=lambda n: session.items[n].image):
            item, status = session.item(number), session.status(number)
            if status == "unusable" != wanted.show:
                continue
            try:
                picture = base64.b64encode(jpeg_bytes(session.photograph(number), THUMBNAIL))
            except BadImageError:
                picture = b""  # the browser shows the caption in its place
            text = session.text(number) or item.machine
            yield picture.decode(), text, item.image, status == "open"

    return PAGE.generate(language=session.language, title=session.path.stem, figures=figures())
