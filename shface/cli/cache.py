"""`shface cache`."""

from argparse import Namespace

from shface.cli.console import say
from shface.experiment import cache


def clear(args: Namespace) -> int:
    """Delete every scan's stored results."""
    cache.clear()
    say(f"{cache.store_dir()}: emptied")
    return 0
