"""Which scans are enrolled, and which are probes: by the thesis's protocols, or by their roles."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError, choose
from shface.evaluation import PROTOCOLS


@dataclass(frozen=True, eq=False)
class Split:
    """Who takes part in a protocol, and with which scans.

    `gallery` and `probes` are positions in the data set. `owners` and `mates` give the position
    in `people` of the person in each gallery scan and in each probe. `strangers` are the probes
    of people who are not enrolled, and are not among `probes`. `copies` maps each scan that
    repeats another to that one.
    """

    people: list[str]
    gallery: NDArray
    owners: NDArray
    probes: NDArray
    mates: NDArray
    strangers: NDArray = field(default_factory=lambda: np.empty(0, int))
    copies: dict[int, int] = field(default_factory=dict)

    def with_copies(self, originals: Sequence[int]) -> Split:
        """Scans with equal `originals` are one. A gallery scan stands for it, or else the first."""
        firsts: dict[int, int] = {}
        scans = [*self.gallery.tolist(), *self.probes.tolist(), *self.strangers.tolist()]
        copies = {at: firsts.setdefault(originals[at], at) for at in scans}
        return replace(self, copies={at: first for at, first in copies.items() if at != first})


def supported(subjects: Sequence[str]) -> list[str]:
    """The protocols in which at least two people have a scan left over as a probe."""
    counts = Counter(subjects).values()
    return [name for name, n in PROTOCOLS.items() if sum(count > n for count in counts) >= 2]


def split(subjects: Sequence[str], protocol: str) -> Split:
    """Divide scans, given as their subjects in order of acquisition, by one protocol.

    In Tn, a person's first n scans are enrolled and the rest are probes.
    """
    enrolled = choose(PROTOCOLS, protocol, "protocol")
    scans: dict[str, list[int]] = {}
    for position, subject in enumerate(subjects):
        scans.setdefault(subject, []).append(position)
    people = [subject for subject, own in scans.items() if len(own) > enrolled]
    if protocol not in supported(subjects):
        raise InputError(
            f"{protocol} needs two or more people with at least {enrolled + 1} scans each, and "
            f"the data has {len(people)}; add scans"
            + (" or choose a lower protocol" if enrolled > 1 else "")
        )
    gallery = [(at, n) for n, person in enumerate(people) for at in scans[person][:enrolled]]
    probes = [(at, n) for n, person in enumerate(people) for at in scans[person][enrolled:]]
    return Split(people, *np.transpose(gallery), *np.transpose(probes))


def split_by_role(subjects: Sequence[str], is_gallery: Sequence[bool]) -> Split:
    """Enrol the scans that are marked so. Anyone with no probe stays in as a distractor."""
    gallery, others = np.flatnonzero(is_gallery), np.flatnonzero(np.logical_not(is_gallery))
    people = list(dict.fromkeys(subjects[at] for at in gallery.tolist()))
    numbers = {person: number for number, person in enumerate(people)}
    who = np.array([numbers.get(subject, -1) for subject in subjects])
    probes, strangers = others[who[others] >= 0], others[who[others] < 0]
    if len(people) < 2 or not len(probes):
        raise InputError(
            f"the roles enrol {len(people)} people, who have {len(probes)} probes; mark gallery "
            "scans of two people or more, and a probe of at least one of them"
        )
    return Split(people, gallery, who[gallery], probes, who[probes], strangers)
