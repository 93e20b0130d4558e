"""From parsed options to the package's own objects."""

from argparse import Namespace
from pathlib import Path

from shface.cli.console import complain, counted
from shface.datasets.dataset import Dataset
from shface.datasets.files import scan_files
from shface.datasets.load import load
from shface.settings import Settings


def load_data(args: Namespace, data: str, unlabelled: bool = False) -> Dataset:
    """A data set, to be read as the options say."""
    dataset = load(data, units=args.units, intrinsics=args.intrinsics, unlabelled=unlabelled)
    if dataset.kind in ("frgc", "bosphorus", "folders") and Path(data).is_dir():
        used = {record.path for record in dataset.records}
        if left := [file for file in scan_files(Path(data)) if str(file.absolute()) not in used]:
            more = ", ..." if left[1:] else ""
            complain(
                f"warning: left out {counted(len(left), 'file')} of no person: {left[0]}{more}"
            )
    if dataset.has_roles and args.run.startswith("people"):
        complain(f"warning: {data}: only evaluate reads the roles; every scan is used here")
    return dataset


def chosen_settings(args: Namespace) -> Settings:
    """The preset, with the changes that the options ask for."""
    settings = Settings.preset(args.preset, units=args.units)
    return settings if getattr(args, "lmax", None) is None else settings.replace(lmax=args.lmax)
