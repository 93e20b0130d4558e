"""Executed notebooks, kept by their stamps, so that no build throws another's work away."""

from dataclasses import dataclass
from pathlib import Path

import nbformat

from book.builder.chapters import Run
from book.builder.stamps import Stamp, audience, audiences, digest

KEPT_PER_CHAPTER = 8


@dataclass(frozen=True)
class Shelf:
    """A folder of runs, and the stamp that this build wants for each chapter."""

    folder: Path
    wanted: dict[str, Stamp]

    def path(self, name: str) -> Path:
        stamp = self.wanted[name]
        return self.folder / f"{name}-{digest([], sorted(stamp.items()))}-{audience(stamp)}.ipynb"

    def put(self, run: Run) -> None:
        unfinished = self.folder / f"{run.name}.part"
        nbformat.write(run.notebook, unfinished)
        unfinished.replace(self.path(run.name))

    def runs(self) -> list[Run]:
        """Each chapter's wanted run, or else the last one used that this build may show."""
        found = []
        for name in self.wanted:
            paths = [self.path(name), *filter(self._may_show, self._latest_first(name))]
            if path := next(filter(Path.exists, paths), None):
                path.touch()
                found.append(Run(name, nbformat.read(path, 4)))
        return found

    def tidy(self) -> None:
        """Drop the runs that were used longest ago, and real faces that were not asked for."""
        kept = {
            path
            for name in self.wanted
            for path in self._latest_first(name)[:KEPT_PER_CHAPTER]
            if self._may_show(path) or not path.stem.endswith(".private")
        }
        for path in set(self.folder.iterdir()) - kept:
            path.unlink()

    def _latest_first(self, name: str) -> list[Path]:
        paths = self.folder.glob(f"{name}-*-*.ipynb")
        return sorted(paths, key=lambda path: -path.stat().st_mtime_ns)

    def _may_show(self, path: Path) -> bool:
        return path.stem.rpartition("-")[2] in audiences(self.wanted.values())
