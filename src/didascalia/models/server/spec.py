"""Which model answers on a server."""

from typing import Self

from didascalia.models.spec import ModelSpec
from didascalia.net.chat import checked_address, served_model
from didascalia.net.resources import is_address
from didascalia.settings.lock import Lock


class Served(ModelSpec):
    """Any server that speaks OpenAI's chat protocol."""

    address: str

    implementation = "didascalia.models.server.model:ServerModel"
    is_remote, most_blank, memory_mb = True, 0.1, 2000

    @classmethod
    def named(cls, name: str) -> Self | None:
        """If `name` is an address."""
        return cls(address=checked_address(name)) if is_address(name) else None

    def resolved(self, lock: Lock) -> Self:
        """Pin the model that answers at the address, since its owner may replace it."""
        return self.pinned(lock, f"server {self.address}", needs_network=True)

    def local_state(self) -> str:
        return served_model(self.address)
