"""The command line: arguments in, sentences out. The only package that prints.

``arguments`` needs nothing but the standard library, so ``--help`` answers at once. ``running``
then imports the one command that was asked for, and turns whatever stops it into one message.
Results go to standard output; notes, errors and progress go to standard error.
"""

from nearkin.cli.running import main

__all__ = ["main"]
