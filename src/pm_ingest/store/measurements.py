"""Measurements by capture, without the kinetics, which can run to millions of rows."""

from collections import defaultdict

from pm_ingest.store.records import SEVERITY_ESTIMATED
from pm_ingest.store.versions import Version

Measured = dict[str, dict[str, dict[str, float]]]
"""By origin (exported or computed), then capture id, then parameter."""


def single_values(version: Version) -> Measured:
    measured: Measured = {"exported": defaultdict(dict), "computed": defaultdict(dict)}
    columns = ["origin", "capture_id", "parameter", "value"]
    names: dict[str, str] = {}  # one string for each parameter, not one for each row
    for batch in version.batches("measurements", [*columns, "time_us"]):
        untimed = batch.filter(batch["time_us"].is_null())
        rows = zip(*(untimed[column].to_pylist() for column in columns), strict=True)
        for origin, capture_id, parameter, value in rows:
            measured[origin][capture_id][names.setdefault(parameter, parameter)] = value
    return measured


def estimated_severities(version: Version) -> dict[str, float]:
    """By capture, in percent: what `photos --estimate-severity` measured."""
    computed = single_values(version)["computed"].items()
    return {
        name: known[SEVERITY_ESTIMATED] for name, known in computed if SEVERITY_ESTIMATED in known
    }
