"""Machine translators. A new one is one file here and one name below."""

from typing import Annotated

from pydantic import Field

from didascalia.data.translation.translators.apertium import Apertium
from didascalia.data.translation.translators.azure import Azure
from didascalia.data.translation.translators.huggingface import HuggingFace

AnyTranslator = Annotated[HuggingFace | Apertium | Azure, Field(discriminator="kind")]
