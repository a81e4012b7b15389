"""The many spellings of parameters, in table headings and at the end of file names."""

import posixpath
import re
from functools import lru_cache

from pm_ingest.instruments.fluorcam.recipe import FluorcamProfile

_STEP = re.compile(r"(.+?)(lss\d*|l\d+|d\d+)")
_GAP = re.compile(r"(?<=[^_\- ])[_\- ]+")
_SEPARATORS = re.compile(r"[\s_\-/()\[\].]")


@lru_cache(maxsize=4096)
def spelling_key(name: str) -> str:
    return _SEPARATORS.sub("", name.casefold())


class Vocabulary:
    def __init__(self, profile: FluorcamProfile) -> None:
        self.profile = profile
        self._canonical = {
            spelling_key(spelling): name
            for name, others in profile.parameters.items()
            for spelling in (*others, name)
        }
        self._bases = {
            key.removesuffix("lss"): name.removesuffix("_Lss")
            for key, name in self._canonical.items()
            if name not in ("QY_max", "dark", "mask")
        } | {"fvfm": "Fv/Fm"}
        self._fillers = [
            re.compile(rf"(?i)[_\- ]+{re.escape(filler)}[_\- ]+(.+)")
            for filler in profile.name_fillers
        ]
        self._id_keys = [spelling_key(name) for name in profile.id_columns + profile.area_columns]

    def parameter(self, spelling: str) -> str | None:
        """The canonical name, if the spelling is known."""
        key = spelling_key(spelling)
        if key in self._canonical:
            return self._canonical[key]
        stepped = _STEP.fullmatch(key)
        if stepped and stepped[1] in self._bases:
            return f"{self._bases[stepped[1]]}_{stepped[2].capitalize()}"
        return None

    def id_columns(self, headings: list[str]) -> list[int]:
        """The columns that are headed as ids, the likeliest first."""
        keys = [spelling_key(heading) for heading in headings]
        return [keys.index(key) for key in self._id_keys if key in keys]

    def is_note(self, heading: str) -> bool:
        return spelling_key(heading) in map(spelling_key, self.profile.note_columns)

    def names_leaves(self, heading: str) -> bool:
        return spelling_key(heading) in self._id_keys[: len(self.profile.id_columns)]

    def is_default_area_name(self, name: str) -> bool:
        return any(pattern.fullmatch(name) for pattern in self.profile.default_area_names)

    def split_name(self, stem: str) -> tuple[str, str | None]:
        """Take `day1/leaf07_Fv_Fm` apart into capture id and parameter, if it names one."""
        folder, name = posixpath.split(stem)
        for filler in self._fillers:
            if found := filler.search(name):
                capture = posixpath.join(folder, name[: found.start()])
                return capture, self.parameter(found[1]) or found[1]
        if parameter := self.parameter(name):
            return folder, parameter
        # The longest ending wins: Fv_Fm before Fm.
        for gap in _GAP.finditer(name):
            if parameter := self.parameter(name[gap.end() :]):
                return posixpath.join(folder, name[: gap.start()]), parameter
        above, folder_name = posixpath.split(folder)
        parameter = self.parameter(folder_name)
        # A folder called "dark" is more often a treatment than a set of dark frames.
        if parameter and parameter != "dark":
            return posixpath.join(above, name), parameter
        return stem, None
