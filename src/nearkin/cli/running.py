"""From the typed words to an exit status."""

import errno
import gc
import os
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib import import_module

from nearkin.cli import streams
from nearkin.cli.arguments import build_parser
from nearkin.cli.parser import UsageError, in_chosen_language
from nearkin.language import tr

#: The usual exit statuses. The last two are 128 plus the numbers of SIGINT and SIGPIPE.
FAILED, MISTYPED, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def main(words: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    streams.prepare()
    with in_chosen_language(words):
        return _exit_status(words)


def _exit_status(words: Sequence[str] | None) -> int:
    parser, args = build_parser(), Namespace(debug=False)
    try:
        parser.parse_args(words, args)
        if args.command is None:
            parser.print_help()
        else:
            with _exit_on_signals():
                _run(args, owns_process=words is None)
        sys.stdout.flush()
    except UsageError as error:
        print(tr("Error: ") + str(error), file=sys.stderr)
        return MISTYPED
    except KeyboardInterrupt:
        print(tr("Stopped."), file=sys.stderr)
        return INTERRUPTED
    except SystemExit as stop:  # after --help, --version or a signal
        return int(stop.code or 0)
    except BaseException as error:  # a panic in Polars is no `Exception`
        if isinstance(error, BrokenPipeError):  # as after `| head`; Python will flush once more
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return PIPE_CLOSED
        if args.debug:
            raise
        from nearkin.cli.terminal import tell

        tell(tr("Error: "), sentence_for(error), "bold red")
        return FAILED
    return 0


def _run(args: Namespace, owns_process: bool) -> None:
    if args.threads:
        os.environ["POLARS_MAX_THREADS"] = str(args.threads)  # read once, at import
    from nearkin.cli import terminal
    from nearkin.kernels import on_compile

    notice = tr("Compiling the search for this processor. Later runs skip this.")
    with warnings.catch_warnings(), on_compile(lambda: terminal.tell(tr("Note: "), notice)):
        warnings.showwarning = lambda message, *_: terminal.note(str(message))
        with _never_collected() if owns_process else nullcontext():
            command = import_module(f"nearkin.cli.{args.command}")
        command.run(args)
    sys.stdout.flush()
    if streams.may_have_garbled():
        terminal.note(
            tr(
                "PowerShell garbles this output unless you first run [Console]::OutputEncoding = "
                "[Text.Encoding]::UTF8. For predictions, --out FILE needs no such step."
            )
        )


@contextmanager
def _never_collected() -> Iterator[None]:
    """Hide the objects so far from the garbage collector, which spends half a second on imports."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def _exit_on_signals() -> Iterator[None]:
    """Let a request to stop unwind the stack, so that temporary files are removed."""
    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread can handle signals
            for number in signal.Signals:
                is_stop = number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
                if is_stop and signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, lambda number, _: sys.exit(128 + number))
                    stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def sentence_for(error: BaseException) -> str:
    match error:
        case FileNotFoundError():
            return tr("There is no file {filename}.", filename=error.filename)
        case PermissionError() if error.filename:
            return tr(
                "No access to {filename}. If another program has it open, close it.",
                filename=error.filename,
            )
        case OSError(errno=errno.EINVAL) if streams.is_windows():
            name = error.filename or tr("a file")
            return tr(
                "Windows could not read or write {name}. Check its name, and that its network "
                "share or OneDrive is connected.",
                name=name,
            )
        case OSError() if error.strerror:
            return (
                f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
            )
        case MemoryError():
            return tr("There is not enough memory for this.")
        case ValueError() | UsageError():
            return str(error)
    cause = f"{type(error).__name__}: {error}"
    return tr("A fault in nearkin ({cause}). --debug shows where.", cause=cause)
