"""One module per DVC stage: read params, call the library, write the outputs."""

import signal
import sys

# Under `python -m`, Ctrl-C during a stage's imports ends it without a traceback.
if sys.argv[0] == "-m" and signal.getsignal(signal.SIGINT) == signal.default_int_handler:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
