"""Print the tables of docs/benchmarks.md: `python -m benchmarks [SECTION ...]`."""

import argparse
import platform
import warnings
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from benchmarks import (
    accuracy,
    calibration,
    commands,
    curve,
    evolution,
    masks,
    missing,
    panels,
    pathways,
    refusals,
    scale,
    scores,
    speed,
)

SECTIONS = {
    "confirmation": accuracy.confirmation,
    "development": accuracy.development,
    "panels-confirmation": panels.confirmation,
    "panels": panels.main,
    "calibration-simulated": calibration.on_fresh_patients,
    "calibration-development": calibration.on_development_tables,
    "pathways": pathways.by_count,
    "pathway-prices": pathways.by_price,
    "pathway-fftrees": pathways.against_fftrees,
    "pathway-simulated": pathways.simulated,
    "curve-coverage": curve.coverage,
    "missing-odds-ratios": missing.odds_ratios,
    "missing-calibration": missing.calibration,
    "missing-accuracy": missing.accuracy,
    "missing-speed": missing.speed,
    "masks": masks.main,
    "scores": scores.accuracy,
    "score-speed": scores.speed,
    "curve-speed": curve.speed,
    "speed": speed.main,
    "breeding": evolution.breeding,
    "starts": evolution.starts,
    "refusals": refusals.main,
    "commands": commands.main,
    "scale-fits": scale.fits,
    "scale-studies": scale.studies,
    "scale-commands": scale.commands,
    "scale-reading": scale.reading,
}
PACKAGES = "numpy", "scipy", "pandas", "scikit-learn", "deap", "sklearn-genetic-opt", "pygad", "pyrenn", "abess"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; all by default")
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()!r}")
    print(f"Python {platform.python_version()},", ", ".join(f"{package} {version(package)}" for package in PACKAGES))
    # The peers warn whenever an iteration limit stops them.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in names:
            SECTIONS[name]()
