"""Serve the built book to this computer alone. `make serve` calls this."""

import argparse
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

USUAL_PORT = 8000


def main() -> None:
    parser = argparse.ArgumentParser("python -m book.serve", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "_build")
    parser.add_argument("--port", type=int, help=f"by default {USUAL_PORT}, or any that is free")
    options = parser.parse_args()
    site = options.out.expanduser().absolute() / "html"
    if not (site / "index.html").exists():
        parser.exit(2, f"error: there is no book in {site} yet: run make reproduce\n")
    handler = partial(SimpleHTTPRequestHandler, directory=str(site))
    for port in [USUAL_PORT, 0] if options.port is None else [options.port]:
        try:
            server = ThreadingHTTPServer(("127.0.0.1", port), handler)
            break
        except (OSError, OverflowError) as error:
            problem = f"port {port} cannot be used ({error})"
    else:
        parser.exit(2, f"error: {problem}; give another PORT, or leave it out\n")
    print(f"the book is at http://127.0.0.1:{server.server_port}/ until Ctrl-C", flush=True)
    with server, suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main()
