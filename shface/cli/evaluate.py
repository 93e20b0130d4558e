"""`shface evaluate`."""

from argparse import Namespace

from shface.cli.console import complain, counted, say, shows_progress
from shface.cli.options import load_data
from shface.errors import InputError
from shface.experiment import run
from shface.experiment.saving import check_output_folder
from shface.matching.methods import BASELINES, THESIS
from shface.settings import Settings

FAILURES_SHOWN = 5
ROW = "{:<9} {:<{width}} {:>7}  {:>6}  {:<14}  {:>6}  {:<14}  {:>4}  {}"


def evaluate(args: Namespace) -> int:
    """Save the tables and the report, and print rank-1 and the equal error rate of each trial."""
    settings, dataset = _settings(args), load_data(args, args.data)
    check_output_folder(args.out)
    for column in args.by:
        dataset.column(column)  # refuses a misspelt one before the long wait
    results = run.evaluate(
        dataset, settings, args.protocol, args.method, args.jobs, args.scheduler, shows_progress()
    )
    results.save(args.out, args.by)
    width = max(len("method"), *(len(results.label(name)) for name in results.entries))
    interval = "95% interval"
    header = "protocol", "method", "probes", "rank-1", interval, "EER", interval, "Lmax", "preset"
    say(ROW.format(*header, width=width))
    for (protocol, name), trial in results.trials.items():
        origin, rates = results.entries[name].origin, []
        for value, low, high in (trial.rank1, trial.eer):
            rates += [f"{value:.3f}", f"{low:.3f} to {high:.3f}"]
        made_by = origin["lmax"] or "-", origin["preset"]
        say(
            ROW.format(
                protocol, results.label(name), len(trial.hits), *rates, *made_by, width=width
            )
        )
    for table in filter(len, [results.open_set, *map(results.by, args.by)]):
        shown = table.drop(columns=["preset", "lmax", "features"])
        for line in ["", *shown.to_string(index=False, float_format="{:.3f}".format).split("\n")]:
            say(line)
    say(f"Data: {args.data}. Report: {args.out / 'report.html'}")
    failures = results.failures.drop_duplicates("path")
    for path, reason, _ in failures.head(FAILURES_SHOWN).itertuples(index=False):
        complain(f"warning: {path}: {reason}")
    if count := len(failures):
        listed = args.out / "failures.csv"
        complain(f"warning: {counted(count, 'scan')} failed, and counted as misses; see {listed}")
    return 0


def _settings(args: Namespace) -> list[Settings]:
    """Each preset at each Lmax. With no preset named, a method of the thesis brings its own."""
    methods = set(args.method or [])
    if args.lmax and methods and methods <= set(BASELINES):
        raise InputError("the baselines read depth images, which have no Lmax; leave out --lmax")
    own = ["thesis"] * bool(methods & set(THESIS)) + ["tuned"] * ("tuned" in methods)
    presets = [Settings.preset(name, units=args.units) for name in args.preset or own or ["tuned"]]
    return [each.replace(lmax=lmax) for each in presets for lmax in args.lmax or [each.lmax]]
