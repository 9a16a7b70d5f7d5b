"""`gastudy check`."""

import typer

from gastudy.cli.options import Config, Overrides


def check(config: Config, overrides: Overrides = None) -> None:
    """Show how the table is read and how long a run will take."""
    from joblib import cpu_count

    from gastudy.cli.console import err, out
    from gastudy.report.preflight import table_blocks, timing_blocks
    from gastudy.report.writers.console import print_blocks
    from gastudy.study.config.study import load_config
    from gastudy.study.fitting import time_models
    from gastudy.study.plan import prepare

    study = prepare(load_config(config, overrides))
    print_blocks(table_blocks(study), out)
    out.print()
    with err.status("Timing one fit of each model"):
        timings = time_models(study)
    print_blocks(timing_blocks(timings, cpu_count()), out)
    if any(timing.failure for timing in timings):
        raise typer.Exit(1)
