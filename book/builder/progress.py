"""What is running, and about how long is left."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Each chapter's share of a cold default build. The longest start first.
TYPICAL_S = {"sensitivity": 120, "beyond": 80, "baselines": 27, "bandwidth": 16, "idea": 15}
OTHER_S, COMPILING_S = 12, 7


def typical_s(name: str) -> int:
    return TYPICAL_S.get(name, OTHER_S)


class Progress:
    """Chapters that are to run on so many kernels."""

    def __init__(self, names: list[str], kernels: int) -> None:
        self._names, self._kernels = names, kernels
        self._started: dict[str, float] = {}
        self._took_s: dict[str, float] = {}
        self.sections: dict[str, str] = {}

    def start(self, name: str) -> None:
        self._started[name] = time.monotonic()
        _report(f"{name}: running")

    def finish(self, name: str) -> None:
        self._took_s[name] = time.monotonic() - self._started[name]
        _report(f"{name}: done in {self._took_s[name]:.0f} s")

    def line(self) -> str:
        """The running chapters with their sections, and the time left at the pace so far."""
        now, took_s, started = time.monotonic(), dict(self._took_s), dict(self._started)
        spent_s = {name: now - at for name, at in started.items() if name not in took_s}
        # A chapter that has overrun says as much about the pace as one that has finished.
        known_s = took_s | {name: s for name, s in spent_s.items() if s > typical_s(name)}
        pace = (sum(known_s.values()) + OTHER_S) / (sum(map(typical_s, known_s)) + OTHER_S)
        left_s = [
            max(pace * typical_s(name) - spent_s.get(name, 0), spent_s.get(name, 0) / 5)
            for name in self._names
            if name not in took_s
        ]
        total_s = max([sum(left_s) / self._kernels, *left_s]) + COMPILING_S
        about = f"{total_s / 60:.0f} min" if total_s > 90 else f"{round(total_s, -1):.0f} s"
        running = ", ".join(f"{name} ({self.sections.get(name, 'starting')})" for name in spent_s)
        return f"  {len(took_s)} of {len(self._names)} done, about {about} left: {running}"

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Print `line` every so often."""
        ended = threading.Event()

        def report() -> None:
            while not ended.wait(10):
                _report(self.line())

        threading.Thread(target=report, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def _report(line: str) -> None:
    sys.stdout.write(f"{line}\n")  # One write, as several threads report.
    sys.stdout.flush()
