"""A recipe whose `model` is a plug-in."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from didascalia.errors import DidascaliaError
from didascalia.models.spec import ModelSettings, Phrases, Recipe
from didascalia.settings.plugins import by_kind

FILES = "model"  # the folder that the plug-in fills


class PluginRecipe(Recipe):
    """The plug-in takes the place of all but the encoder."""

    model: Annotated[ModelSettings, *by_kind(ModelSettings, {}, "CaptionModel")]

    implementation = "didascalia.models.plugin.model:PluginModel"
    weights = FILES

    @classmethod
    def claims(cls, written: Mapping[str, Any]) -> bool:
        """A recipe that names a `model` is a plug-in's, whatever its base."""
        return "model" in written

    def short_name(self) -> str:
        return self.model.kind.partition(":")[2]

    @staticmethod
    def files(with_captions: bool) -> list[str]:
        """A plug-in's files are opaque to us."""
        if not with_captions:
            raise DidascaliaError(
                f"A plug-in saved this model's folder `{FILES}`, which may hold training captions. "
                "If you may share whatever is there, give --with-captions."
            )
        return [FILES]

    @staticmethod
    def summary(cell: Mapping[str, Any], history: Mapping[str, Any]) -> str:
        return "a plug-in"

    @staticmethod
    def methods(say: Phrases) -> Iterator[str]:
        yield f"{say.subject} is {say.plugin('model')}"
