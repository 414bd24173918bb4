"""`python -m gaswatch`."""

import sys

from gaswatch.cli import main

sys.exit(main())
