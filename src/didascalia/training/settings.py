from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from didascalia.schema import Settings


class TrainingSettings(Settings):
    optimizer: Literal["sgd", "adamw"] = "sgd"
    rate: PositiveFloat = 2.0
    # `steady` goes on until dev stops improving, and keeps the best epoch.
    # `cycle` warms up and cools down over exactly `epochs`, and keeps the last.
    schedule: Literal["steady", "cycle"] = "steady"
    epochs: PositiveInt = 100
    patience: PositiveInt = 3  # epochs without a better dev loss
    min_updates: NonNegativeInt = 200  # of a cycle, or of patience: tiny data has short epochs
    max_updates: PositiveInt | None = None  # large data needs fewer epochs: none begins after this
    batch_size: PositiveInt = 32
    clip: PositiveFloat = 5.0
    weight_decay: NonNegativeFloat = 0.0
    label_smoothing: float = Field(0.0, ge=0, lt=1)
    dev_pairs: PositiveInt = 2000  # at most this many are looked at after each epoch
    freeze_vectors: bool = False
