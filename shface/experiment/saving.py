"""The folder that `Results.save` writes."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shface.datasets.dataset import column_name
from shface.experiment.report import SIGNATURE, report_html
from shface.experiment.results import COMPARISON, ORIGIN, SUMMARY, Results
from shface.io.output import check_folder, check_replaceable, replacing, write_csv, write_text
from shface.settings import Settings, name_of

LIBRARIES = ("shface", "numpy", "scipy", "scikit-learn", "numba", "ducc0")
RUN_FILE = "run.json"
# These are too plain to be told from a user's, so the run's file vouches for them.
VOUCHED = (
    RUN_FILE,
    "cmc.csv",
    "cmc_intervals.csv",
    "verification.csv",
    "failures.csv",
    "scores.npz",
)
SIGNED = {
    "probes.csv": "protocol,method,path,subject,stranger,rank,",
    "by.csv": "protocol,method,column,value,people,",
    "open_set.csv": "protocol,method,far,named_rightly,",
    "comparisons.csv": "protocol,first,second,difference,",
    "report.html": SIGNATURE,
}


def check_output_folder(folder: Path) -> None:
    """Refuse a folder in which saving would overwrite anything but earlier results."""
    check_folder(folder)
    for name in VOUCHED:
        check_replaceable(folder / name, b'"shface":', witness=folder / RUN_FILE)
    for name, signature in SIGNED.items():
        check_replaceable(folder / name, signature.encode())


def save(results: Results, folder: Path, by: list[str]) -> None:
    """Write every file, even one with no rows, so that none is left from an earlier run."""
    check_output_folder(folder)
    run, cmc = _run(results), results.cmc
    tables = {
        "cmc": cmc.drop(columns=["low", "high"]),
        "cmc_intervals": cmc,
        "verification": results.verification,
        "open_set": results.open_set,
        "comparisons": _against_first(results),
        "by": _breakdowns(results, by),
        "probes": results.probes,
        "failures": results.failures,
    }
    page = report_html(results, run, tables["comparisons"], tables["by"])
    write_text(json.dumps(run, indent=2), folder / RUN_FILE)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    with replacing(folder / "scores.npz") as file:
        np.savez(file, **_arrays(results))
    write_text(page, folder / "report.html")


def _run(results: Results) -> dict[str, Any]:
    entries = results.entries.values()
    settings = {
        e.settings: e.encoder.to_dict()
        if isinstance(e.encoder, Settings)
        else {"function": name_of(e.encoder)}
        for e in entries
    }
    return {
        "data": {"kind": results.dataset.kind, "scans": len(results.dataset)},
        "settings": settings if len(settings) > 1 else next(iter(settings.values())),
        "methods": {entry.method: " ".join(repr(entry.unfitted()).split()) for entry in entries},
        "versions": {name: version(name) for name in LIBRARIES},
    }


def _against_first(results: Results) -> pd.DataFrame:
    """Each trial against the first of its protocol."""
    firsts = dict(reversed(results.trials.keys()))
    rows = [
        (protocol, name, first, *trial.lead_over(results.trials[protocol, first]), len(trial.hits))
        for (protocol, name), trial in results.trials.items()
        if name != (first := firsts[protocol])
    ]
    return pd.DataFrame(rows, columns=COMPARISON)


def _breakdowns(results: Results, columns: list[str]) -> pd.DataFrame:
    """`Results.by` for each column, as one long table."""
    header = ["protocol", "method", "column", "value", "people", *SUMMARY, *ORIGIN]
    rows = [
        (protocol, method, column, *rest)
        for column in dict.fromkeys(map(column_name, columns))
        for protocol, method, *rest in results.by(column).itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=header).astype({"lmax": "Int64"})


def _arrays(results: Results) -> dict[str, Any]:
    paths = np.array([record.path for record in results.dataset.records])
    arrays: dict[str, Any] = {}
    for (protocol, name), trial in results.trials.items():
        arrays |= {
            f"{protocol}_{name}": trial.scores,
            f"{protocol}_probes": paths[trial.split.probes],
            f"{protocol}_people": np.array(trial.split.people),
            f"{protocol}_mates": trial.split.mates,
        }
        if trial.stranger_scores is not None:
            arrays[f"{protocol}_strangers"] = paths[trial.split.strangers]
            arrays[f"strangers_{name}"] = trial.stranger_scores
    return arrays
