"""A simulated detached-leaf assay: trays photographed over several days, with their scores."""

from pathlib import Path

import numpy as np

from pm_ingest.simulate.leaf_photo import as_jpeg
from pm_ingest.simulate.tray import simulate_tray

SCORES = "scores.csv"
TRAYS, LEAVES, DAYS = 3, 8, (3, 5, 7, 10)
_FINAL_SEVERITY_PCT = {"Resistant": 4, "Partial": 15, "Moderate": 35, "Susceptible": 60}


def write_tray_trial(folder: Path) -> None:
    """Write `day3/tray1.jpg` and so on, and a sheet of scores by tray, place and day."""
    lines = ["tray,place,day,genotype,severity"]
    for tray in range(1, TRAYS + 1):
        rng = np.random.default_rng(tray)
        genotypes = rng.permutation(np.resize(list(_FINAL_SEVERITY_PCT), LEAVES)).tolist()
        finals = [_FINAL_SEVERITY_PCT[name] * rng.uniform(0.85, 1.15) for name in genotypes]
        for day in DAYS:
            down, across, turn = rng.uniform(-1, 1, 3)  # a tray never lies quite as it did
            photo = simulate_tray(
                tray,
                LEAVES,
                day,
                shift=(10 * down, 10 * across),
                turn_deg=1.5 * turn,
                final_severities_pct=finals,
            )
            (folder / f"day{day}").mkdir(parents=True, exist_ok=True)
            (folder / f"day{day}/tray{tray}.jpg").write_bytes(as_jpeg(photo.rgb))
            lines += [
                f"tray{tray},{place},{day},{genotype},{photo.severity_pct(place):.0f}"
                for place, genotype in enumerate(genotypes, start=1)
            ]
    (folder / SCORES).write_text("\n".join(lines) + "\n", encoding="utf-8")
