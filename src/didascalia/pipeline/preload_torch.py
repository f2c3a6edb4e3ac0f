"""What that process imports next, if several of its forks will need torch."""

import gc
from importlib import import_module

gc.disable()
import_module("torch._dynamo")  # torch's optimizers and torchvision both import its compiler
gc.freeze()
gc.enable()
