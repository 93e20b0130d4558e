"""The progress bar of work over many scans."""

import threading

from tqdm import tqdm


class Bar(tqdm):
    """One process draws it. tqdm's own lock is a semaphore, which starts a process to watch it."""

    _lock = threading.RLock()
