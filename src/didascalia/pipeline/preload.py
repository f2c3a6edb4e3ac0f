"""The first import of the process that `fork.py` forks. Nothing else should import this."""

import os

# Libraries read these as they load, and their threads would not survive a fork.
os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL", "NUMEXPR")}
