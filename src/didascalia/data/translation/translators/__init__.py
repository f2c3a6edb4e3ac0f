"""Machine translators. A new one is one file here and one name below."""

from typing import Annotated

from pydantic import Field

from didascalia.data.translation.translators.apertium import Apertium
from didascalia.data.translation.translators.azure import Azure
from didascalia.data.translation.translators.huggingface import HuggingFace
from didascalia.data.translation.translators.server import Server
from didascalia.utils.chat import is_address

AnyTranslator = Annotated[HuggingFace | Apertium | Azure | Server, Field(discriminator="kind")]


def named_translator(name: str | None) -> HuggingFace | Server:
    """What `--translator` names: a model, a server's address, or else the default."""
    if name and is_address(name):
        return Server(kind="server", address=name)
    return HuggingFace(kind="huggingface", model=name)
