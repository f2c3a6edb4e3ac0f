"""Where captioned images come from. A new source is one file here and one name below."""

from typing import Annotated

from pydantic import Field

from didascalia.data.sources.coco import Coco
from didascalia.data.sources.flickr8k import Flickr8k
from didascalia.data.sources.flickr8k_cn import Flickr8kCn
from didascalia.data.sources.multi30k import Multi30k
from didascalia.data.sources.own import Own
from didascalia.data.sources.shapes import Shapes

AnySource = Annotated[
    Shapes | Flickr8k | Flickr8kCn | Multi30k | Coco | Own, Field(discriminator="kind")
]
