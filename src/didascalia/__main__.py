"""`python -m didascalia`, the same as the `didascalia` command."""

import sys

from didascalia.cli import program

sys.exit(program())
