"""The `chart-chat` entry point. It imports the rest inside its handlers, so Ctrl-C during start-up is handled too."""

import atexit
import gc
import io
import signal
import sys

EXIT_INTERRUPTED = 130


def run_console_script() -> None:
    """Run `main` with UTF-8 streams and a high GC threshold: collections cost a fifth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        main()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a KeyboardInterrupt in an exit handler would print a traceback


def main(arguments: list[str] | None = None) -> None:
    try:
        from chartchat.cli.commands.app import run_command

        run_command(sys.argv[1:] if arguments is None else arguments)
    except (KeyboardInterrupt, Exception) as error:
        if not _is_keyboard_interrupt(error):
            raise
        sys.exit(EXIT_INTERRUPTED)


def _is_keyboard_interrupt(error: BaseException | None) -> bool:
    """Return whether `error` is or wraps a KeyboardInterrupt, as errors from DuckDB and other extensions can."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_keyboard_interrupt(error.__context__))
