"""The one error that bad input raises."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager


class InputError(ValueError):
    """A file or value that cannot be used. The message names the cause and the remedy.

    A parameter's name stands in backticks, so that the command line can name its own option.
    """


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Start the message of any `InputError` raised inside with its source, once."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{source}: "):
            raise
        raise type(error)(f"{source}: {error}") from error


def choose[Option](options: Mapping[str, Option], name: str, parameter: str) -> Option:
    """Look up a parameter's value by its name, or say which names there are."""
    if not isinstance(name, str) or name not in options:
        raise InputError(f"{parameter} must be one of {', '.join(options)}; got {name!r}")
    return options[name]
