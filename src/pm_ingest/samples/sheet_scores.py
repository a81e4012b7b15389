"""A sheet's scores as percentages or as labels, whichever their unit makes them."""

import math
import statistics
from collections.abc import Sequence

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Percent
from pm_ingest.samples.identity import Value
from pm_ingest.samples.scales import GRADES
from pm_ingest.samples.sheet_questions import ask_for_unit

_TOP_OF_USUAL_SCALES = 10
_TOP_OF_HORSFALL_BARRATT = 12
_STEPS_THAT_SHOW_A_SCALE = 5


def unit_shown_by(scores: Sequence[Value]) -> str:
    """Percent, unless the scores could as well be something else: then the user is asked."""
    plain = {float(score) for score in scores if not isinstance(score, Percent)}
    has_signs = any(isinstance(score, Percent) for score in scores)
    if not any(plain) or min(plain) < 0 or (has_signs and all(v.is_integer() for v in plain)):
        return "percent"
    could_be = []
    if max(plain) <= 1:
        could_be.append("fraction")
    if all(f"{value:g}" in GRADES for value in plain):
        could_be.append("grade")
    if not has_signs and _could_be_ratings(plain):
        could_be.append("rating")
    if could_be:
        raise ask_for_unit([*could_be, "percent"])
    return "percent"


def _could_be_ratings(values: set[float]) -> bool:
    """Small whole numbers, with the halves of an unsure rater and the thirds of a mean."""
    has_many_steps = len(values) >= _STEPS_THAT_SHOW_A_SCALE
    top = _TOP_OF_HORSFALL_BARRATT if has_many_steps else _TOP_OF_USUAL_SCALES
    return max(values) <= top and all(round(v % 1, 2) in (0, 0.33, 0.5, 0.67) for v in values)


def read_scores(scores: Sequence[Value], unit: str, place: str) -> dict[str, Value]:
    """The `severity` or `label` that one or several raters' scores give."""
    if unit in ("percent", "fraction") or all(isinstance(score, Percent) for score in scores):
        return {"severity": statistics.fmean(_percent(score, unit, place) for score in scores)}
    if any(isinstance(score, str | Percent) for score in scores):
        if len({str(score).casefold() for score in scores}) > 1:
            raise BadFile(f"{place}: the ratings {list(scores)} have no mean; keep one")
        return {"label": scores[0]}
    numbers = [float(score) for score in scores]
    mean = statistics.fmean(numbers)
    if unit == "grade":
        for number in numbers:
            if f"{number:g}" not in GRADES:
                raise BadFile(
                    f"{place}: {number:g} is none of the grades {', '.join(GRADES)}. "
                    "For a scale of your own, give: --severity-unit rating"
                )
        return {"label": min(reversed(GRADES), key=lambda grade: abs(int(grade) - mean))}
    # A mean of ratings is rounded, up at a tie, so that the labels stay those of the scale.
    rating = numbers[0] if len(set(numbers)) == 1 else math.floor(mean + 0.5)
    return {"label": f"{rating:g}"}


def _percent(score: Value, unit: str, place: str) -> float:
    value = float(score)
    if unit == "fraction" and not isinstance(score, Percent):
        value = float(f"{value * 100:.15g}")  # 0.3 is 30, not 30.000000000000004
    if not 0 <= value <= 100:
        raise BadFile(f"{place}: severity {value:g}% is outside 0 to 100; correct it")
    return value
