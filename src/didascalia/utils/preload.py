"""The first import of the process that `fork.py` forks. Nothing else should import this."""

import gc
import os
from importlib import import_module

# Libraries read these as they load, and their threads would not survive a fork.
os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
gc.disable()
import_module("torch._dynamo")  # torch's optimizers and torchvision both import its compiler
gc.freeze()
gc.enable()
