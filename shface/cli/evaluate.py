"""`shface evaluate`."""

from argparse import Namespace

from shface.cli.console import complain, counted, say, shows_progress
from shface.cli.options import chosen_settings, load_data
from shface.experiment import run as experiment

FAILURES_SHOWN = 5
ROW = "{:<9} {:<14} {:>7}  {:>6}  {:<14}  {:>6}"


def evaluate(args: Namespace) -> int:
    """Save the tables, and print rank-1 and the equal error rate of each trial."""
    settings, dataset = chosen_settings(args), load_data(args, args.data)
    experiment.check_output_folder(args.out)
    results = experiment.evaluate(
        dataset, settings, args.protocol, args.method, args.jobs, args.scheduler, shows_progress()
    )
    results.save(args.out)
    say(ROW.format("protocol", "method", "probes", "rank-1", "95% interval", "EER"))
    for key, trial in results.trials.items():
        rank1 = trial.rank1
        interval = f"{rank1.low:.3f} to {rank1.high:.3f}"
        eer = f"{trial.roc.eer:.3f}"
        say(ROW.format(*key, len(trial.scores), f"{rank1.value:.3f}", interval, eer))
    say(f"Data: {args.data}. Preset: {args.preset}, Lmax {settings.lmax}. Tables: {args.out}")
    for path, reason in results.failures.head(FAILURES_SHOWN).itertuples(index=False):
        complain(f"warning: {path}: {reason.removeprefix(f'{path}: ')}")
    if count := len(results.failures):
        listed = args.out / "failures.csv"
        complain(f"warning: {counted(count, 'scan')} failed, and counted as misses; see {listed}")
    return 0
