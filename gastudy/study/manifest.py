"""Making a run's run.json, and keeping its status up to date."""

from datetime import datetime

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.published import PublishedRisk
from gastudy.evaluation.schemes.scheme import SchemeEntry
from gastudy.study.config.recipes import Recipe, references
from gastudy.study.execution.versions import package_versions
from gastudy.study.plan import Study
from gastudy.study.runfolder.folder import ENDED, FORMAT
from gastudy.study.runfolder.manifest import Manifest, ModelEntry, RunStatus, TargetEntry


def blank_manifest(
    name: str, note: str | None, cohort: Cohort, scheme: SchemeEntry, models: list[ModelEntry]
) -> Manifest:
    """What a study and a validation have in common as they start."""
    return Manifest(
        format=FORMAT,
        status="running",
        name=name,
        note=note,
        started=datetime.now().astimezone().isoformat(timespec="microseconds"),
        finished=None,
        seconds=0.0,
        versions=package_versions(),
        settings_sha256=None,
        splits_sha256=None,
        fits_planned=0,
        fits_done=0,
        failures=[],
        tables={},
        targets=[
            TargetEntry(name=target.name, classes=list(target.classes), positive=target.positive)
            for target in cohort.targets
        ],
        schema=cohort.schema.to_dict(),
        scheme=scheme,
        models=models,
        data=cohort.description,
        external=None,
    )


def new_manifest(study: Study) -> Manifest:
    """A study's run.json as it stands before the first fit."""
    config = study.config
    not_competing = references(config.models)
    models = [_model_entry(recipe, competes=name not in not_competing) for name, recipe in config.recipes.items()]
    manifest = blank_manifest(config.name, config.data.note, study.cohort, config.scheme.to_manifest(), models)
    manifest["settings_sha256"] = config.sha256()
    manifest["splits_sha256"] = study.splits_sha256()
    manifest["fits_planned"] = len(study.fits())
    manifest["primary"] = config.primary_model
    manifest["prevalence"] = config.data.prevalence
    if study.external:
        manifest["external"] = study.external.description
    return manifest


def _model_entry(recipe: Recipe, *, competes: bool) -> ModelEntry:
    return ModelEntry(
        name=recipe.name,
        role=recipe.role,
        reference=not competes,
        fixed=recipe.is_fixed,
        original=recipe.comparator.model if isinstance(recipe.comparator, PublishedRisk) else None,
        type=recipe.classifier.name,
        preset=recipe.classifier.settings.get("preset"),
        select=recipe.selector.name if recipe.selector else None,
        method=recipe.describe(),
        selection=recipe.selector.build().describe() if recipe.selector else None,
        probabilities=recipe.gives_risks,
        follow_up=recipe.follow_up_training,
        calibrated=None,
        threshold=None,
        features=None,
    )


def set_status(manifest: Manifest, status: RunStatus) -> None:
    """Set the status and, if the run has ended, the time at which it did."""
    manifest["status"] = status
    manifest["finished"] = datetime.now().astimezone().isoformat() if status in ENDED else None
