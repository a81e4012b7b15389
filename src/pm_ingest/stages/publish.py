"""Stage 5: write the next version, unless it would equal the last."""

from collections.abc import Mapping
from typing import Any

from pm_ingest import __version__
from pm_ingest.config.options import Affects
from pm_ingest.imaging.statistics import mean_and_deviation
from pm_ingest.stages.cache import CachedWork
from pm_ingest.stages.discover import Survey
from pm_ingest.stages.known_files import remember_checksums
from pm_ingest.stages.provenance import checksum_of_pixels, libraries_of, relative_path
from pm_ingest.stages.rows import measurement_rows, tile_rows, user_columns
from pm_ingest.stages.safeguards import changed_settings, reason_to_refuse
from pm_ingest.stages.settling import StillWaiting
from pm_ingest.stages.split import Assignment
from pm_ingest.stages.summary import Refused, Summary, summarise
from pm_ingest.store.checksums import checksum_of_values
from pm_ingest.store.folds import folds_by
from pm_ingest.store.records import Manifest
from pm_ingest.store.writing import time_now, write_version


def publish(survey: Survey, assignment: Assignment, augmented: Mapping[str, CachedWork]) -> Summary:
    """Publish, or raise `Refused`. The caller holds the dataset's lock."""
    if survey.waiting and not assignment.captures:
        raise StillWaiting
    remember_checksums(survey.job.recipe, survey.source, assignment.files)
    columns = user_columns(survey, assignment.captures)
    fold_names = _refold(survey, assignment, columns)
    notices = changed_settings(survey) + survey.notices + assignment.notices
    summary = summarise(survey, assignment, augmented, notices)
    summary.fingerprint = _fingerprint(survey, assignment, columns)
    if reason := reason_to_refuse(survey, assignment):
        raise Refused(reason, summary)
    previous = survey.previous
    work = [*(capture.finished for capture in assignment.captures), *augmented.values()]
    pixels = checksum_of_pixels(work)
    if survey.job.recipe.dry_run:
        summary.status = "dry_run"
    elif previous and (previous.manifest.fingerprint, previous.manifest.pixels) == (
        summary.fingerprint,
        pixels,
    ):
        summary.status, summary.version = "up_to_date", previous.number
    else:
        summary.status, summary.version = "published", previous.number + 1 if previous else 1
        own_values = [values for _, values in columns.values()]
        tables = {
            "captures": (
                (*capture.row, *own)
                for capture, *own in zip(assignment.captures, *own_values, strict=True)
            ),
            "tiles": tile_rows(assignment.captures, augmented),
            "measurements": measurement_rows(assignment.captures),
            "files": assignment.files,
            "splits": assignment.history,
            "shards": sorted({done.shard for done in work if done and done.shard}),
        }
        kinds = {name: kind for name, (kind, _) in columns.items()}
        manifest = _manifest(survey, assignment, summary)
        manifest.pixels, manifest.fold_names = pixels, fold_names
        write_version(survey.job.root, manifest, tables, kinds)
    return summary


def _refold(
    survey: Survey, assignment: Assignment, columns: Mapping[str, tuple[type, list[Any]]]
) -> list[str]:
    """Apply `--folds-by`, and return the folds' names. splits.parquet keeps the usual folds."""
    if not survey.job.recipe.folds_by or not assignment.captures:
        return []
    names, folds = folds_by(
        survey.job.recipe.folds_by,
        [capture.row for capture in assignment.captures],
        {name: values for name, (_, values) in columns.items()},
        survey.previous.manifest.fold_names if survey.previous else (),
    )
    for capture, fold in zip(assignment.captures, folds, strict=True):
        capture.row = capture.row._replace(fold=fold)
    return names


def _fingerprint(
    survey: Survey, assignment: Assignment, columns: Mapping[str, tuple[type, list[Any]]]
) -> str:
    recipe = survey.job.recipe
    return checksum_of_values(
        survey.job.pixel_settings,
        recipe.settings(without=(Affects.RUN,)) | survey.job.choices,
        assignment.labels,
        # A shard's name is a result, which another version of a library may change.
        [capture.row._replace(overview=None) for capture in assignment.captures],
        {name: values for name, (_, values) in columns.items()},
        # A waiting file that has a checksum stands in for the bytes that were used before.
        [
            (row.path, row.capture_id, row.checksum, row.status == "rejected")
            for row in assignment.files
            if row.status == "rejected" or (row.capture_id and row.checksum)
        ],
    )


def _manifest(survey: Survey, assignment: Assignment, summary: Summary) -> Manifest:
    job, layout = survey.job, survey.job.layout
    mean, deviation = mean_and_deviation([work.moments for work in assignment.train])
    paths: dict[str, Any] = {
        key: relative_path(path, job.root) for key, path in job.recipe.paths().items()
    }
    paths["splits_from"] = [
        relative_path(path, job.root) for path in job.recipe.splits_from
    ] or None
    return Manifest(
        version=summary.version or 1,
        fingerprint=summary.fingerprint or "",
        created=time_now(),
        tool_version=__version__,
        instrument=job.recipe.instrument,
        channels=[channel.name for channel in layout.channels],
        channel_units=[channel.unit for channel in layout.channels],
        channel_details=list(layout.channels),
        channel_mean=mean,
        channel_std=deviation,
        photographic=layout.photographic,
        labels=assignment.labels,
        mask_classes=list(layout.mask_classes),
        recipe=job.recipe.settings() | paths,
        pixel_settings=job.pixel_settings,
        choices=assignment.choices,
        notices=summary.notices,
        libraries=libraries_of(capture.finished for capture in assignment.captures),
    )
