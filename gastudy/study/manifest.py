"""run.json: what a run is, and how far it has come."""

from datetime import datetime
from typing import Any

from gastudy.data.cohort.cohort import Cohort
from gastudy.study.config.recipes import references
from gastudy.study.execution.versions import package_versions
from gastudy.study.plan import Study
from gastudy.study.runfolder.folder import ENDED, FORMAT


def blank_manifest(name: str, note: str | None, cohort: Cohort) -> dict[str, Any]:
    """What a study and a validation have in common as they start."""
    return {
        "format": FORMAT,
        "status": "running",
        "name": name,
        "note": note,
        "started": datetime.now().astimezone().isoformat(timespec="microseconds"),
        "finished": None,
        "seconds": 0.0,
        "versions": package_versions(),
        "settings_sha256": None,
        "splits_sha256": None,
        "fits_planned": 0,
        "fits_done": 0,
        "failures": [],
        "tables": {},
        "targets": [vars(target) for target in cohort.targets],
        "schema": cohort.schema.to_dict(),
    }


def new_manifest(study: Study) -> dict[str, Any]:
    """run.json as it stands before the first fit."""
    config = study.config
    return blank_manifest(config.name, config.data.note, study.cohort) | {
        "settings_sha256": config.sha256(),
        "splits_sha256": study.splits_sha256(),
        "fits_planned": len(study.fits()),
        "scheme": config.scheme.to_manifest(),
        "models": [
            {
                "name": name,
                "role": recipe.role,
                "reference": name in references(config.models),
                "type": recipe.classifier.name,
                "preset": recipe.classifier.settings.get("preset"),
                "select": recipe.selector and recipe.selector.name,
                "method": recipe.describe(),
                "selection": recipe.selector and recipe.selector.build().describe(),
                "probabilities": recipe.gives_risks,
                "calibrated": None,
                "threshold": None,
                "features": None,
            }
            for name, recipe in config.recipes.items()
        ],
        "data": study.cohort.description,
        "external": study.external and study.external.description,
    }


def stamp(manifest: dict[str, Any], status: str) -> dict[str, Any]:
    """Set the status and, if the run has ended, the time."""
    has_ended = status in ENDED
    manifest.update(status=status, finished=datetime.now().astimezone().isoformat() if has_ended else None)
    return manifest
