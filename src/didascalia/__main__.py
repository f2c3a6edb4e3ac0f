"""`python -m didascalia`, the same as the `didascalia` command."""

import sys

from didascalia.cli import main

sys.exit(main())
