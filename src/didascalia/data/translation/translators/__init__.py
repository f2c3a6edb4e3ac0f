"""Machine translators."""

from typing import Annotated

from didascalia.data.translation.translators.apertium import Apertium
from didascalia.data.translation.translators.azure import Azure
from didascalia.data.translation.translators.base import Translator
from didascalia.data.translation.translators.huggingface import HuggingFace
from didascalia.data.translation.translators.server import Server
from didascalia.net.resources import is_address
from didascalia.settings.plugins import by_kind

BUILT_IN = {"huggingface": HuggingFace, "apertium": Apertium, "azure": Azure, "server": Server}
AnyTranslator = Annotated[Translator, *by_kind(Translator, BUILT_IN)]


def adaptation_files(with_captions: bool = True) -> list[str]:
    """The files in which translators keep what they have learnt. A server's holds the captions."""
    return [HuggingFace.adaptation_file, *[Server.adaptation_file] * with_captions]


def named_translator(name: str | None) -> Translator:
    """What `--translator` names: a model, a server's address, `azure`, or else the default."""
    if name == "azure":
        return Azure(kind="azure")
    if name and is_address(name):
        return Server(kind="server", address=name)
    return HuggingFace(kind="huggingface", model=name)
