"""The `dtspump` command."""

import signal
import sys

from . import _native
from ._plan import own_command


def main() -> int:
    # Python's handler only sets a flag, which nothing would read until the command had returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["dtspump", *sys.argv[1:]], own_command())


if __name__ == "__main__":
    sys.exit(main())
