"""Run this file to see the commands. Old Pythons can parse it too, and so can say why they stop."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("earlyvote needs Python 3.11 or newer, and this is Python " + sys.version.split()[0] + ".")

    from commands import main

    sys.exit(main(sys.argv[1:]))
