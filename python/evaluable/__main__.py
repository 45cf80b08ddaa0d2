"""`python -m evaluable`."""

import sys

from evaluable.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
