"""Where captioned images come from."""

from typing import Annotated, get_args

from didascalia.data.sources.base import Source
from didascalia.data.sources.coco import Coco
from didascalia.data.sources.flickr8k import Flickr8k
from didascalia.data.sources.flickr8k_cn import Flickr8kCn, Kind
from didascalia.data.sources.multi30k import Multi30k
from didascalia.data.sources.own import Own
from didascalia.data.sources.shapes import Shapes
from didascalia.data.sources.xm3600 import Crossmodal3600
from didascalia.settings.plugins import by_kind

BUILT_IN = {"shapes": Shapes, "flickr8k": Flickr8k, "multi30k": Multi30k, "coco": Coco, "own": Own}
BUILT_IN |= {"xm3600": Crossmodal3600}
AnySource = Annotated[
    Source, *by_kind(Source, BUILT_IN | dict.fromkeys(get_args(Kind), Flickr8kCn))
]
