"""Simulated phone photos, filed by grade."""

from pathlib import Path

from pm_ingest.simulate.leaf_photo import (
    PHONE_SHAPE,
    SEVERITY_BY_GRADE,
    as_jpeg,
    simulate_leaf_photo,
)


def simulate(folder: Path, count: int = 30, shape: tuple[int, int] = (600, 800)) -> None:
    write_graded_photos(folder, count, shape)


def write_graded_photos(
    folder: Path, count: int, shape: tuple[int, int] = PHONE_SHAPE, seed: int = 0
) -> None:
    """Write leaves on white paper into a folder for each GB/T 17980 grade, in turn."""
    grades = list(SEVERITY_BY_GRADE)
    for index in range(count):
        grade = grades[index % len(grades)]
        photo = simulate_leaf_photo(seed * 100_000 + index, SEVERITY_BY_GRADE[grade], shape)
        (folder / grade).mkdir(parents=True, exist_ok=True)
        path = folder / grade / f"IMG_{index + 1:04d}.jpg"
        path.write_bytes(as_jpeg(photo.rgb))
