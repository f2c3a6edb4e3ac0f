"""English captions from a model on a server."""

import io
import re
from base64 import b64encode

import torch
from PIL import Image
from torch import Tensor

from didascalia.data.text.replies import first_sentence, plain_answer
from didascalia.images.opening import shrunk
from didascalia.models.confidence import Generated
from didascalia.models.interface import ReadyModel
from didascalia.models.server.spec import Served
from didascalia.net.chat import ChatServer

PROMPT = "Say what this photograph shows, in one short English sentence and nothing else."


class ServerModel(ReadyModel):
    """A model on a server, which is asked about one photograph at a time."""

    batch_size = 1

    def __init__(self, settings: Served, language: str, device: torch.device) -> None:
        super().__init__(settings, language, device)
        self.server = ChatServer(settings.address)
        self.name = self.server.model

    def generate(self, images: list[Image.Image], *features: Tensor) -> list[Generated]:
        return [Generated(first_sentence(self._ask(image))) for image in images]

    def _ask(self, image: Image.Image) -> str:
        # None of the picture's metadata goes along.
        shrunk(image).save(file := io.BytesIO(), "JPEG", quality=90, comment=b"", xmp=b"")
        address = f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
        picture = {"type": "image_url", "image_url": {"url": address}}
        line = plain_answer(self.server.ask([picture, {"type": "text", "text": PROMPT}]))
        return line if re.search(r"[.!?][\"”]?$", line) else f"{line}."  # it may leave off the stop
