"""Which of the user's columns say when and where a leaf was taken, and the order of stages."""

import re
from collections.abc import Iterable
from typing import Any

from pm_ingest.store.versions import Version

STAGE_COLUMNS = ("stage", "period", "day", "date", "week", "dpi", "dai", "timepoint", "time")
PLOT_COLUMNS = ("plot", "block")
# Wheat's growth stages in their order, which is not the alphabet's.
_GROWTH_STAGES = (
    "seedling|苗期",
    "tiller|分蘖",
    "joint|elongat|拔节",
    "boot|孕穗",
    "head|抽穗",
    "flower|anthesis|开花|扬花",
    "fill|灌浆",
    "milk|乳熟",
    "dough|蜡熟",
    "ripe|matur|成熟",
)


def own_columns_of(version: Version) -> dict[str, list[Any]]:
    return dict(version.table("captures").drop_columns(version.own_columns("captures")).to_pydict())


def find_column(columns: dict[str, list[Any]], words: Iterable[str]) -> str | None:
    """The first filled column that has one of `words` in its name, as `growth stage` has."""
    filled = [name for name, values in columns.items() if any(v is not None for v in values)]
    filled.sort(key=len)
    return next((n for word in words for n in filled if word in re.split(r"[\W_]+", n)), None)


def in_order(values: Iterable[Any]) -> list[Any]:
    """Growth stages as wheat passes through them; anything else as people count: 2 before 10."""
    from natsort import natsorted

    ordered = natsorted(set(values) - {None})
    ranks = {value: _growth_rank(str(value)) for value in ordered}
    return ordered if None in ranks.values() else sorted(ordered, key=lambda v: ranks[v] or 0)


def _growth_rank(stage: str) -> int | None:
    found = (rank for rank, words in enumerate(_GROWTH_STAGES) if re.search(words, stage.lower()))
    return next(found, None)
