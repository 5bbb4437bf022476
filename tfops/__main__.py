"""`python -m tfops` is the `tfops` command."""

import sys

from tfops._command.main import main

if __name__ == "__main__":
    sys.exit(main())
