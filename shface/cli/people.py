"""`shface enroll`, `identify`, `verify`, `compare` and `gallery`."""

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from shface.cli.console import BAD_INPUT, REJECTED, complain, counted, say, shows_progress
from shface.cli.options import load_data
from shface.datasets.dataset import Record
from shface.datasets.files import FileRecord
from shface.errors import InputError
from shface.gallery import comparison
from shface.gallery.answers import Identification
from shface.gallery.gallery import Gallery
from shface.gallery.names import check_name
from shface.gallery.samples import frame_samples, usable_faces
from shface.io.read import ReadOptions, format_of


def enroll(args: Namespace) -> int:
    """Enrol each scan. Its line is printed only once it is safely on disk."""
    if format_of(args.gallery) and not args.gallery.exists():
        raise InputError(f"{args.gallery}: is named like a scan; name the gallery first")
    if args.name is None:
        records = [r for data in args.sources for r in load_data(args, data, True).records]
        if nameless := next((record for record in records if not record.subject), None):
            raise InputError(
                f"{nameless.path}: nothing says whose scan this is; give --name, or make a "
                "subfolder per person or a manifest"
            )
    else:
        records = _of_one_person([record for _, record in _scans(args)], check_name(args.name))
    tally = Counter[str]()
    with Gallery(args.gallery, create=True) as gallery:
        outcomes = gallery.enroll_all(records, args.units, args.jobs, shows_progress(), args.force)
        for record, outcome in zip(records, outcomes, strict=True):
            if isinstance(outcome, InputError):
                complain(outcome)
                tally["failed"] += 1
            else:
                state = "enrolled" if outcome else "unchanged"
                say(state, record.subject, record.path)
                tally[state] += 1
        people = counted(len(gallery.people()), "person", "people")
    done = ", ".join(f"{count:,} {state}" for state, count in tally.items())
    say(f"{args.gallery} holds {people}. Scans: {done}.")
    return BAD_INPUT if tally["failed"] else 0


def identify(args: Namespace) -> int:
    """Print a line for each scan, also for one that cannot be used."""
    status = 0
    with Gallery(args.gallery) as gallery:
        paths, records = zip(*_scans(args), strict=True)
        if args.together:
            return _identify_together(gallery, records, args)
        outcomes = gallery.identify_all(records, args.far, args.units, args.jobs, shows_progress())
        for path, outcome in zip(paths, outcomes, strict=True):
            if isinstance(outcome, InputError):
                complain(outcome)
                status = BAD_INPUT
            if args.json:
                say(json.dumps({"path": path, **_as_json(outcome)}))
            else:
                say(path, *_as_text(outcome))
    return status


def _identify_together(gallery: Gallery, records: Sequence[Record], args: Namespace) -> int:
    """One answer from all the frames in which there is a face."""
    _of_one_person(list(records), "")
    found = list(frame_samples(records, args.units, args.jobs, shows_progress()))
    answer = gallery.search(faces := usable_faces(found), args.far)
    for problem in (each for each in found if isinstance(each, InputError)):
        complain(f"warning: {problem}")
    if args.json:
        say(json.dumps({"scans": len(records), "used": len(faces), **asdict(answer)}))
    else:
        say(f"{len(faces)} of {counted(len(records), 'scan')}", *_as_text(answer))
    return 0


def compare(args: Namespace) -> int:
    """Print whether two scans show one person, and exit with the answer."""
    result = comparison.compare(
        _file(args, args.first), _file(args, args.second), args.far, args.units
    )
    if args.json:
        say(json.dumps(asdict(result)))
    else:
        detail = f"score {result.score:.3f}, threshold {result.threshold:.3f}"
        say("same" if result else "not the same", detail, *result.qualities)
    return 0 if result else REJECTED


def verify(args: Namespace) -> int:
    """Print the decision, and exit with it."""
    with Gallery(args.gallery) as gallery:
        result = gallery.verify(_file(args, args.scan), args.name, args.far, args.units)
    if args.json:
        say(json.dumps({"path": args.scan, "name": args.name, **asdict(result)}))
    else:
        detail = f"score {result.score:.3f}, threshold {result.threshold:.3f}"
        say(args.scan, "accepted" if result else "rejected", detail, result.quality)
    return 0 if result else REJECTED


def list_people(args: Namespace) -> int:
    """Print each name and its number of scans."""
    with Gallery(args.gallery) as gallery:
        for name, scans in gallery.people().items():
            say(*[json.dumps({"name": name, "scans": scans})] if args.json else [name, scans])
    return 0


def rename(args: Namespace) -> int:
    """Give a person another name."""
    with Gallery(args.gallery) as gallery:
        gallery.rename(args.name, args.new_name)
    say(f"{args.gallery}: {args.name} is now {args.new_name}")
    return 0


def merge(args: Namespace) -> int:
    """Make several names one."""
    with Gallery(args.gallery) as gallery:
        scans = gallery.merge(*args.names, into=args.into)
    say(f"{args.gallery}: gave {counted(scans, 'scan')} to {args.into}")
    return 0


def remove(args: Namespace) -> int:
    """Erase the people named, and the scan cache."""
    with Gallery(args.gallery) as gallery:
        scans = gallery.remove(*args.names)
    say(f"{args.gallery}: erased {counted(scans, 'scan')} of {', '.join(args.names)}")
    return 0


def export(args: Namespace) -> int:
    """Save the names and coefficients."""
    with Gallery(args.gallery) as gallery:
        gallery.export(args.out)
        say(f"{args.out}: {counted(sum(gallery.people().values()), 'scan')} exported")
    return 0


def _scans(args: Namespace) -> Iterator[tuple[str, Record]]:
    """Each scan named, with the path to print. A folder or a manifest stands for its scans."""
    for source in args.sources:
        if Path(source).is_dir() or source.lower().endswith(".csv"):
            records = load_data(args, source, unlabelled=True).records
            yield from ((record.path, record) for record in records)
        else:
            yield source, _file(args, source)


def _file(args: Namespace, path: str) -> Record:
    return FileRecord(path, "", ReadOptions(args.units, args.intrinsics))


def _of_one_person(records: list[Record], name: str) -> list[Record]:
    subjects = sorted({record.subject for record in records} - {""})
    if len(subjects) > 1:
        raise InputError(
            f"these scans are filed under several people ({subjects[0]}, {subjects[1]}); "
            "list one person's files one by one"
        )
    return [replace(record, subject=name) for record in records]


def _as_json(outcome: Identification | InputError) -> dict:
    if isinstance(outcome, InputError):
        return {"match": None, "candidates": [], "error": str(outcome)}
    return asdict(outcome)


def _as_text(outcome: Identification | InputError) -> list[str]:
    if isinstance(outcome, InputError):
        return ["error"]
    detail = f"score {outcome.candidates[0].score:.3f}, threshold {outcome.threshold:.3f}"
    return [outcome.match or "no match", detail, str(outcome.quality)]
