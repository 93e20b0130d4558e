"""What `evaluate` found, as tables and figures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from plotly.graph_objects import Figure

from shface.datasets.dataset import Dataset, column_name
from shface.errors import InputError, choose
from shface.evaluation.identification import ranks, rivals
from shface.evaluation.trial import Trial
from shface.experiment.plan import Entry
from shface.matching.methods import THESIS
from shface.plots import scores

ORIGIN = ["settings", "preset", "lmax", "features"]
# The false accept rate of the verification table, and the rates of the open-set one.
STRICT_FAR, STRANGER_RATES = 0.001, (0.01, 0.1)
SUMMARY = ["probes", "rank1", "low", "high", "eer", "eer_low", "eer_high"]
COMPARISON = ["protocol", "first", "second", "difference", "low", "high", "probes"]
CURVES = {"roc": scores.roc, "det": scores.det, "open-set": scores.open_set}
LOST = "a gallery scan of this person failed"


@dataclass(frozen=True, eq=False)
class Results:
    """What `evaluate` found.

    `trials` maps (protocol, name) to scores. The name is the method's or, with several settings,
    like `sht-euc on thesis`. Each table has a `protocol` and a `method`, and the `settings`,
    `preset`, `lmax` and `features` that made the row. `low` and `high` bound a 95% interval.
    """

    dataset: Dataset
    entries: dict[str, Entry]
    trials: dict[tuple[str, str], Trial]
    notes: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return self.summary.to_string(index=False, float_format="{:.3f}".format)

    @property
    def settings(self) -> Any:
        """The settings or the function that was evaluated; a dict of them, if several."""
        encoders = {entry.settings: entry.encoder for entry in self.entries.values()}
        return encoders if len(encoders) > 1 else next(iter(encoders.values()))

    @property
    def summary(self) -> pd.DataFrame:
        """Each trial's `rank1` and `eer`, with their intervals, and its number of `probes`."""
        return self._table(SUMMARY, lambda trial: [_summary(trial)])

    @property
    def cmc(self) -> pd.DataFrame:
        """The `score` at ranks 1 to 10, the number of `probes`, and an interval."""
        return self._table(
            ["rank", "score", "probes", "low", "high"],
            lambda t: [(n, p.value, len(t.hits), p.low, p.high) for n, p in enumerate(t.cmc, 1)],
        )

    @property
    def verification(self) -> pd.DataFrame:
        """The equal error rate, the verification rate at 0.1% false accepts, the EER's interval."""
        return self._table(
            ["eer", f"vr_at_far_{STRICT_FAR}", "eer_low", "eer_high"],
            lambda t: [(t.eer.value, t.roc.vr_at(STRICT_FAR), t.eer.low, t.eer.high)],
        )

    @property
    def open_set(self) -> pd.DataFrame:
        """The share of probes `named_rightly` while at most `far` of the `strangers` get a name.

        It has rows only for a split with strangers.
        """
        return self._table(
            ["far", "named_rightly", "probes", "strangers"],
            lambda t: [
                (far, t.open_set.vr_at(far), len(t.hits), len(t.split.strangers))
                for far in (STRANGER_RATES if len(t.split.strangers) else ())
            ],
        )

    @property
    def failures(self) -> pd.DataFrame:
        """The `path` and `reason` of each scan that some `settings` could not use."""
        rows = {
            (self.dataset.records[at].path, reason, self.entries[name].settings): None
            for protocol, name in self.trials
            for at, reason in enumerate(self._reasons(protocol, name))
            if reason
        }
        return pd.DataFrame([*rows], columns=["path", "reason", "settings"])

    @property
    def probes(self) -> pd.DataFrame:
        """A row per probe and trial, with the manifest's other columns last.

        `rank` and `score` are those of the probe's own `subject`. `rival` is the best of the other
        people, at `rival_score`. A `stranger` has only a rival. A probe that could not be scored
        has neither, and its `failure` says why. The `tuned` preset adds each probe's `Quality`.
        """
        tables = [self._probes(protocol, name) for protocol, name in self.trials]
        table = pd.concat(tables).astype({"rank": "Int64", "lmax": "Int64"})
        others = pd.DataFrame([record.columns for record in self.dataset.records])
        others = others.rename(columns={name: f"manifest_{name}" for name in table})
        return table.join(others).reset_index(drop=True)

    def by(self, column: str) -> pd.DataFrame:
        """The `summary` for each value of a manifest's column, or of `subject`, among the probes.

        The gallery stays whole. `people` counts those whose probes have that value.
        """
        cells = np.array(self.dataset.column(column))

        def rows(trial: Trial) -> Iterator[tuple]:
            own = cells[trial.split.probes]
            for value in dict.fromkeys(own.tolist()):
                part = trial.part(own == value)
                yield value, len(set(part.split.mates)), *_summary(part)

        name, rest = column_name(column), ["people", *SUMMARY]
        is_taken = name in ["protocol", "method", *rest, *ORIGIN]
        return self._table([f"manifest_{name}" if is_taken else name, *rest], rows)

    def compare(self, first: str, second: str, other: Results | None = None) -> pd.DataFrame:
        """The paired `difference` in rank-1, `first` less `second`, in each protocol.

        Each is the name of trials, of settings or of a method. Where that covers several, those
        with the same method or settings are paired, or else each with each. `second` is looked up
        in `other`, if given. Trials whose probes differ are refused.
        """
        other = other or self
        ours, theirs = self._select(first), other._select(second)
        pairs = [(a, b) for a, b in product(ours, theirs) if ours[a] is not theirs[b]]
        alike = [
            (a, b)
            for a, b in pairs
            if ours[a].method == theirs[b].method or ours[a].settings == theirs[b].settings
        ]
        rows = [
            (protocol, a, b, *trial.lead_over(other.trials[protocol, b]), len(trial.hits))
            for (protocol, name), trial in self.trials.items()
            for a, b in alike or pairs
            if name == a and (protocol, b) in other.trials
        ]
        if not rows:
            raise InputError(f"{first} and {second} are not two trials on the same probes")
        return pd.DataFrame(rows, columns=COMPARISON)

    def of(self, settings: str) -> Results:
        """The part that one of several settings made, as if that had been evaluated alone."""
        choose({entry.settings: entry for entry in self.entries.values()}, settings, "settings")
        kept = {name: e.method for name, e in self.entries.items() if e.settings == settings}
        return Results(
            self.dataset,
            {method: self.entries[name] for name, method in kept.items()},
            {(p, kept[name]): trial for (p, name), trial in self.trials.items() if name in kept},
            {method: self.notes[name] for name, method in kept.items()},
        )

    def plot(self, kind: str = "cmc", protocol: str | None = None) -> Figure:
        """The `cmc`, `roc`, `det` or `open-set` curves of a protocol, by default the first."""
        protocols = {protocol: protocol for protocol, _ in self.trials}
        protocol = choose(protocols, protocol or next(iter(protocols)), "protocol")
        trials = {self.label(name): t for (p, name), t in self.trials.items() if p == protocol}
        title = f"{kind.upper() if kind != 'open-set' else 'Open set'}, protocol {protocol}"
        if kind == "cmc":
            rows = [
                (name, n, p.value) for name, t in trials.items() for n, p in enumerate(t.cmc, 1)
            ]
            return scores.cmc(pd.DataFrame(rows, columns=["method", "rank", "score"]), title)
        draw = choose(CURVES, kind, "kind, unless cmc,")
        curves = {name: t.open_set if kind == "open-set" else t.roc for name, t in trials.items()}
        return draw(curves, title)

    def label(self, name: str) -> str:
        """A name for display, which says so if a method of the thesis read other features."""
        entry = self.entries[name]
        is_borrowed = entry.method in THESIS and entry.origin["preset"] != "thesis"
        return entry.full_name if is_borrowed else name

    def save(self, folder: str | Path, by: Iterable[str] = ()) -> None:
        """Write the tables, scores and `report.html`, with a breakdown `by` each column named.

        In `scores.npz`, `T1_sht-euc` has a row per path in `T1_probes` and a column per name in
        `T1_people`, and `T1_mates` holds each probe's own column.
        """
        from shface.experiment.saving import save

        save(self, Path(folder), [by] if isinstance(by, str) else list(by))

    def _table(self, columns: list[str], rows_of: Any) -> pd.DataFrame:
        rows = [
            (protocol, self.entries[name].method, *row, *self.entries[name].origin.values())
            for (protocol, name), trial in self.trials.items()
            for row in rows_of(trial)
        ]
        table = pd.DataFrame(rows, columns=["protocol", "method", *columns, *ORIGIN])
        return table.astype({"lmax": "Int64"})

    def _select(self, name: str) -> dict[str, Entry]:
        if name in self.entries:
            return {name: self.entries[name]}
        for key in ("full_name", "settings", "method"):
            if chosen := {n: e for n, e in self.entries.items() if getattr(e, key) == name}:
                return chosen
        raise InputError(f"nothing here is named {name!r}; choose from {', '.join(self.entries)}")

    def _reasons(self, protocol: str, name: str) -> list[str]:
        """For each scan, why it could not be used, or nothing."""
        reasons = self.notes[name]["failure"].tolist()
        for at, first in self.trials[protocol, name].split.copies.items():
            reasons[at] = reasons[at] or f"it is a copy of {self.dataset.records[first].path}"
        return reasons

    def _probes(self, protocol: str, name: str) -> pd.DataFrame:
        trial, entry, notes = self.trials[protocol, name], self.entries[name], self.notes[name]
        reasons, failed = self._reasons(protocol, name), notes["failure"].tolist()
        parts, records = trial.split, self.dataset.records
        at, mates = (
            np.r_[parts.probes, parts.strangers],
            np.r_[parts.mates, np.full_like(parts.strangers, -1)],
        )
        matrix = (
            trial.scores
            if trial.stranger_scores is None
            else np.r_[trial.scores, trial.stranger_scores]
        )
        rival, rows, known = rivals(matrix, mates), np.arange(len(at)), mates >= 0
        rival_score = np.where(rival == mates, -np.inf, matrix[rows, rival])
        lost = dict.fromkeys((records[n].subject for n in parts.gallery if failed[n]), LOST)
        cells = {
            "protocol": protocol,
            "method": entry.method,
            "path": [records[n].path for n in at],
            "subject": [records[n].subject for n in at],
            "stranger": ~known,
            "rank": np.where(known, ranks(matrix, mates), np.nan),
            "score": np.where(known, matrix[rows, mates], np.nan),
            "rival": np.where(rival_score == -np.inf, "", np.array(parts.people)[rival]),
            "rival_score": rival_score,
            "failure": [reasons[n] or lost.get(records[n].subject, "") for n in at],
        }
        table = pd.DataFrame(cells | entry.origin, at).replace([np.inf, -np.inf], np.nan)
        return table.join(notes.drop(columns="failure"))


def _summary(trial: Trial) -> tuple:
    if len(set(trial.split.mates)) < 2:  # resampling one person would feign certainty
        return len(trial.hits), trial.hits.mean(), np.nan, np.nan, trial.roc.eer, np.nan, np.nan
    return len(trial.hits), *trial.rank1, *trial.eer
