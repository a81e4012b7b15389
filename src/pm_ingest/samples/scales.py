"""Scales that turn severity, in percent of leaf area, into a label."""

from bisect import bisect_left

LABELS = {
    "three-level": ("healthy", "mild", "moderate"),
    "gbt-17980": ("0", "1", "3", "5", "7", "9"),
}
GRADES = LABELS["gbt-17980"]
_GRADE_CEILINGS = (0, 5, 15, 25, 50)


def label_of(severity_pct: float, scale: str) -> str:
    if scale == "three-level":
        return "healthy" if severity_pct < 5 else "mild" if severity_pct <= 30 else "moderate"
    return GRADES[bisect_left(_GRADE_CEILINGS, severity_pct)]
