"""Random trials whose true leaves are known: over many versions, none is in two splits."""

import random
import shutil
from collections import defaultdict
from dataclasses import dataclass, replace

import pytest
from kit import captures
from samples.who_kit import ingest_photos, save_photo

DAYS = ["day{}", "{} dpi", "May {}", "2026-05-0{}", "{}.5.2026", "第{}天"]
CLASSES = ["healthy", "mild", "moderate"]
LAYOUTS = ["{day}/{grade}/{name}", "{grade}/{day}/{name}", "{grade}/{name}_day{number}"]
COPIES = ["{} - Copy", "{} (1)", "{}_flipLR", "{}_jpg.rf.9f3a", "Copy of {}"]
PLOTS = 7


@dataclass(frozen=True)
class Photo:
    leaf: int
    day: int
    grade: str
    pixels: int
    name_form: str = "{}"


class Trial:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.day_form, self.layout = self.random.choice(DAYS), self.random.choice(LAYOUTS)
        self.names, self.photos, self.shelved = {}, [], []
        self.day = self.pixels = 0

    def photograph(self, leaf, name_form="{}"):
        self.pixels += 1
        grade = self.random.choice(CLASSES)
        self.photos.append(Photo(leaf, self.day, grade, self.pixels, name_form))

    def next_day(self):
        self.day += 1
        for leaf in range(len(self.names), len(self.names) + self.random.randint(2, 6)):
            self.names[leaf] = f"leaf{leaf:02}"
        for leaf in self.names:
            if self.random.random() < 0.7:
                self.photograph(leaf)

    def any_leaf(self):
        return self.random.choice(self.photos).leaf

    def rename(self):
        self.pixels += 1
        self.names[self.any_leaf()] = f"plant{self.pixels}"

    def swap(self):
        one, other = self.any_leaf(), self.any_leaf()
        self.names[one], self.names[other] = self.names[other], self.names[one]

    def regrade(self):
        index = self.random.randrange(len(self.photos))
        self.photos[index] = replace(self.photos[index], grade=self.random.choice(CLASSES))

    def altered_copy(self):
        self.photograph(self.any_leaf(), self.random.choice(COPIES))

    def copy_under_any_name(self):
        self.pixels += 1
        self.photos.append(replace(self.random.choice(self.photos), name_form=f"x{self.pixels}"))

    def remove(self):
        leaf = self.any_leaf()
        self.shelved += [photo for photo in self.photos if photo.leaf == leaf]
        self.photos = [photo for photo in self.photos if photo.leaf != leaf]

    def restore(self):
        self.photos, self.shelved = self.photos + self.shelved, []

    def write(self, source, sheet):
        """Return the true leaf of each capture id."""
        shutil.rmtree(source)
        truth = {}
        for photo in self.photos:
            name = photo.name_form.format(self.names[photo.leaf])
            day = self.day_form.format(photo.day)
            path = self.layout.format(day=day, number=photo.day, grade=photo.grade, name=name)
            if ".rf." in name:
                path = f"{photo.grade}/{day}/{name}"
            save_photo(source / f"{path}.png", photo.pixels)
            truth[path] = photo.leaf
        sheet.write_text(
            "capture,label,plot\n"
            + "".join(f"{name},mild,{leaf % PLOTS}\n" for name, leaf in truth.items()),
            encoding="utf-8",
        )
        return truth


@pytest.mark.parametrize("seed", [*range(10), 48, 51])
def test_no_leaf_is_ever_in_two_splits(seed, source, out, tmp_path):
    trial, has_plots = Trial(seed), seed % 3 == 0
    changes = [trial.regrade, trial.altered_copy, trial.copy_under_any_name, trial.restore]
    seen, sheet = defaultdict(set), tmp_path / "plots.csv"
    trial.next_day()
    for version in range(8):
        trial.next_day()
        truth = trial.write(source, sheet)
        options = {"drop_missing": True, "split": "2:1:1", "seed": version}
        if has_plots:
            options["sheet"] = sheet
            options["group_by"] = "plot" if version == 0 or trial.random.random() < 0.3 else None
        ingest_photos(source, out, **options)
        for name, row in captures(out).fillna({"fold": -1}).iterrows():
            seen[truth[name] % PLOTS if has_plots else truth[name]].add((row.split, row.fold))
        # A leaf that is renamed as it vanishes could be known by nothing.
        trial.random.choice([trial.rename, trial.swap, trial.remove])()
        for change in trial.random.sample(changes, 2):
            change()
    assert {leaf: places for leaf, places in seen.items() if len(places) > 1} == {}
    assert {split for places in seen.values() for split, _ in places} == {"train", "val", "test"}
