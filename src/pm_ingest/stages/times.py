"""`--time` and `--label-at`: when each capture was taken, and the label of another time."""

from collections import defaultdict
from collections.abc import Sequence

from pm_ingest.config.recipe import Recipe
from pm_ingest.errors import IngestError, did_you_mean, some_of
from pm_ingest.samples.days import read_together, same_day
from pm_ingest.samples.identity import Identity, loose_key
from pm_ingest.samples.timeline import days_of, written_time
from pm_ingest.stages.labels import Score, score_of


def with_times(recipe: Recipe, leaves: Sequence[Identity], scores: Sequence[Score]) -> list[Score]:
    """Fill in the time column from folder names, check it, and apply `--label-at`."""
    if not recipe.time or not leaves:
        return list(scores)
    column = recipe.time.strip().lower()
    times = [written_time(leaf.values.get(column), leaf.capture_id) for leaf in leaves]
    if not any(times):
        known = {name for leaf in leaves for name in leaf.values}
        raise IngestError(
            f"--time {recipe.time}: no capture has a value in such a column"
            f"{did_you_mean(column, known)}, and no folder is named like a day"
        )
    scored: dict[str, list[tuple[str, Score]]] = defaultdict(list)
    for leaf, time, score in zip(leaves, times, scores, strict=True):
        if time:
            leaf.values[column] = time
            scored[leaf.sample_id.casefold()].append((time, score))
    days, _ = days_of(filter(None, times))
    if not recipe.label_at:
        return list(scores)

    # Leaves are often scored on a later day than any on which they were imaged.
    for leaf in leaves:
        for time, values in leaf.other_days.items():
            row = Identity(leaf.capture_id, leaf.sample_id, values=values)
            scored[leaf.sample_id.casefold()].append(
                (time, score_of(row, None, None, "", recipe.label_scale))
            )
    every_time = {time for own in scored.values() for time, _ in own}
    if recipe.label_at.casefold() == "last":
        days, _ = days_of(every_time)
    else:
        days = dict.fromkeys(_spellings_of(recipe.label_at, every_time), 0.0)
    labels = {sample: _latest(sample, own, days) for sample, own in scored.items()}
    unlabelled = Score(None, None, None)
    return [
        labels.get(leaf.sample_id.casefold(), unlabelled)._replace(severity_pct=score.severity_pct)
        for leaf, score in zip(leaves, scores, strict=True)
    ]


def _spellings_of(wanted: str, times: set[str]) -> list[str]:
    readings = read_together([wanted, *times])
    return [
        time
        for time in times
        if loose_key(time) == loose_key(wanted) or same_day(readings[time], readings[wanted])
    ]


def _latest(sample: str, own: Sequence[tuple[str, Score]], days: dict[str, float]) -> Score:
    """The score of the latest of `days` on which this leaf has a label."""
    labelled = [(days[time], score) for time, score in own if time in days and score.label]
    last = max((day for day, _ in labelled), default=None)
    scores = {score.label: score for day, score in labelled if day == last}
    if len(scores) > 1:
        raise IngestError(
            f"--label-at: {sample} has the labels {some_of(sorted(map(str, scores)))} at one time. "
            "If these are different leaves, tell them apart with --sample-pattern"
        )
    return next(iter(scores.values()), Score(None, None, None))
