"""One person, one name: what must not be enrolled. Only strong evidence refuses a scan."""

import numpy as np

from shface.errors import InputError
from shface.gallery.answers import decide
from shface.gallery.index import Index
from shface.tuned.observation import Observation
from shface.tuned.roster import differ_everywhere

# One scan in another unit or format gives a sketch within this share of its length.
ROUNDING = 0.03
# The rate at which a newcomer may be taken for someone else. Coarse sensors exceed it severalfold.
NEWCOMER_FAR = 0.00005
# A scan is compared with no more than so many of its person's, the latest.
SCANS_COMPARED = 8


class Refused(InputError):
    """A scan that must not be enrolled, through no fault of the gallery."""


def holders(index: Index, sketch: bytes) -> list[str]:
    """Who has the scan with this sketch already, in any unit or format."""
    fresh = np.frombuffer(sketch, "<f4")
    is_same = np.linalg.norm(index.sketches - fresh, axis=1) <= ROUNDING * np.linalg.norm(fresh)
    return [index.names[person] for person in index.owners[is_same]]


def objection(index: Index, face: Observation, name: str) -> str:
    """Why a face cannot be this person's: it is clearly another's, or clearly not theirs."""
    if not index.names:
        return ""
    match = decide(index.names, index.scores([face]), NEWCOMER_FAR, face.quality).match
    if match not in (None, name):
        return (
            f"this is the face of {match!r}, who is already enrolled; use that name, or rename "
            "them. If these are twins, use `force`"
        )
    own = [] if match else index.faces_of(name)[-SCANS_COMPARED:]
    if own and all(differ_everywhere(face, each) for each in own):
        return (
            f"this is not the face that is enrolled as {name!r}; give another person another "
            "name. If it is the same person, use `force`"
        )
    return ""
