"""`python -m ktesn` is the `ktesn` command."""

import sys

from ktesn.cli import main

sys.exit(main())
