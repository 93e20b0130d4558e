"""Long runs of decimal numbers as text, several times as fast as NumPy reads and writes them."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from shface.errors import InputError
from shface.io.limits import DAMAGED
from shface.runtime import compiled, in_place, inlined

SPACE, MINUS, POINT, ZERO = b" -.0"
# Up to here digits and powers of ten are exact in float64, so their quotient is correctly rounded.
EXACT_DIGITS = 15
POWERS = 10.0 ** np.arange(EXACT_DIGITS + 1)
PADDING = b" " * 32


def parse(text: bytes | memoryview) -> NDArray:
    """The numbers in text separated by white space, exactly as `float` gives them."""
    padded = b"".join([text, PADDING])
    numbers = np.empty(len(padded) // 2)
    if (count := _parse_plain(np.frombuffer(padded, np.uint8), numbers)) >= 0:
        return numbers[:count]
    try:
        return np.array(padded.split(), dtype=np.float64)
    except ValueError as error:
        raise InputError(f"something in the body is not a number; {DAMAGED}") from error


@inlined
def _word(text: NDArray, at: int) -> np.uint64:
    """Eight bytes as one integer, which compiles to a single load."""
    word = uint64(0)
    for byte in range(8):
        word |= uint64(text[uint64(at + byte)]) << uint64(8 * byte)
    return word


@inlined
def _read_digits(text: NDArray, at: int, digits: int) -> tuple[int, int]:
    while ZERO <= text[uint64(at)] <= ZERO + 9:
        digits = 10 * digits + (text[uint64(at)] - ZERO)
        at += 1
    return digits, at


@in_place()
def _parse_plain(text: NDArray, numbers: NDArray) -> int:
    """Count of numbers read, or -1 at anything but short plain decimals."""
    at, count, end = 0, 0, len(text) - len(PADDING)
    while at < end:
        first = text[uint64(at)]
        if first == SPACE or 9 <= first <= 13:
            at += 1
            continue
        start, unsigned = at, at + (first == MINUS)
        digits, at = _read_digits(text, unsigned, 0)
        whole, places = at - unsigned, 0
        if text[uint64(at)] == POINT:
            digits, stop = _read_digits(text, at + 1, digits)
            places, at = stop - at - 1, stop
        after = text[uint64(at)]
        if not (0 < whole + places <= EXACT_DIGITS and (after == SPACE or 9 <= after <= 13)):
            return -1
        value = (-1.0 if first == MINUS else 1.0) * digits / POWERS[places]
        numbers[count] = value
        at, count = at + 1, count + 1
        # Most of a scan is one marker over and over: compare its bytes, and parse it once.
        width = at - start
        if width <= 16:
            skip, unused = max(width - 8, 0), uint64(8 * max(8 - width, 0))
            head, tail = _word(text, start), _word(text, start + skip)
            while at < end:
                if ((_word(text, at) ^ head) | (_word(text, at + skip) ^ tail)) << unused:
                    break
                numbers[uint64(count)] = value
                at, count = at + width, count + 1
    return count


@compiled()
def format_fixed(values: NDArray, places: int) -> NDArray:
    """The bytes of finite numbers with so many decimal places, each followed by a space."""
    text = np.empty(len(values) * 24, np.uint8)
    at, scale, previous, width = len(text), 10.0**places, np.nan, 0
    for value in values[::-1]:
        if value == previous:
            for _ in range(width):
                at -= 1
                text[uint64(at)] = text[uint64(at + width)]
            continue
        digits, written, end = uint64(abs(value) * scale + 0.5), 0, at
        at -= 1
        text[at] = SPACE
        while digits or written <= places:
            if written == places > 0:
                at -= 1
                text[at] = POINT
            at, written = at - 1, written + 1
            text[at] = ZERO + digits % uint64(10)
            digits //= uint64(10)
        if value < 0:
            at -= 1
            text[at] = MINUS
        previous, width = value, end - at
    return text[at:]
