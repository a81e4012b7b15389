"""Which files are one scene behind a polarizer at four angles, wherever their names say so."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import NamedTuple

from pm_ingest.instruments.polar.optics.stokes import ANGLES

_SLOT = "\0"
"""Stands for the angle in a template, which is what the paths of one set have in common."""
_NUMBER = re.compile(
    r"(?i)(?P<sign>minus|neg|plus|[-+mp\N{MINUS SIGN}])?"
    r"(?P<number>[0-9]{1,9})(?:[.,]0+(?![0-9]))?"
    r"(?P<unit>[ _]?(?:deg(?:rees?)?|grad|[°º度])|d(?![a-z]))?"
)
_PLUS = ("+", "p", "plus")
_ANGLE_WORDS = r"i|p|pol|polari[sz](?:er|ation)|ang|angle|deg|theta"
_SLOT_WITH_WORDS = re.compile(rf"(?i)[-_ .]*(?:(?<![^\W\d_])(?:{_ANGLE_WORDS})[-_ =]?)?\(?\0\)?")
_NAMES_NO_LEAF = re.compile(rf"(?i)({_ANGLE_WORDS}|im|img|image|frame|intensity)?")
_ENDS_IN_ANGLE = re.compile(r"(.*[^/])[_-]\0", re.DOTALL)
_MOST_MENTIONS = 3  # of one angle in a path, as in 45/leaf_45


class AngleSet(NamedTuple):
    stems: dict[int, str]
    """By angle, from 0 to 135. Some may be missing."""
    repeats: list[str]
    """Further files of the same angles: 180 degrees is 0 again."""


class _Member(NamedTuple):
    stem: str
    degrees: int
    unit: str


def angle_sets(stems: Iterable[str]) -> dict[str, AngleSet]:
    """The sets by capture id. `leaf_45` among `leaf_44` is a serial number."""
    families: dict[str, list[_Member]] = defaultdict(list)
    templates: dict[str, str] = {}
    for stem in sorted(stems):
        for template, member in _readings(stem):
            key = f"{template.casefold()}/{bool(member.unit)}"
            templates.setdefault(key, template)
            families[key].append(member)
    candidates = [
        (templates[key], members)
        for key, members in families.items()
        if all(m.degrees % 45 == 0 and -180 <= m.degrees <= 360 for m in members)
    ]
    # Of two readings of one file, the fuller set wins, and then the number nearer the end.
    candidates.sort(key=lambda found: (-len(_set_of(found[1]).stems), -found[0].rindex(_SLOT)))
    sets: dict[str, AngleSet] = {}
    taken: set[str] = set()
    folders_with_sets = set()
    for template, members in candidates:
        found, folder = _set_of(members), posixpath.dirname(template)
        if taken.intersection(member.stem for member in members):
            continue
        if len(found.stems) == len(ANGLES):
            folders_with_sets.add(folder)
        elif not _is_part_of_a_set(template, members, folder in folders_with_sets):
            continue
        taken.update(member.stem for member in members)
        name = _capture_id(template)
        sets[members[0].stem if name in sets else name] = found
    return sets


def _readings(stem: str) -> Iterator[tuple[str, _Member]]:
    """Each number of a path as the angle. A dash before it may be a minus sign, or not."""
    mentions: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
    for found in _NUMBER.finditer(stem):
        number, unit = int(found["number"]), found["unit"] or ""
        mentions[number].append((found.start("number"), found.end(), unit))
        if found["sign"] and found["sign"].lower() in _PLUS:
            mentions[number].append((*found.span(), unit))
        elif found["sign"] and number in (45, 90, 135):
            mentions[-number].append((*found.span(), unit))
    for degrees, spans in mentions.items():
        for count in range(1, _MOST_MENTIONS + 1):
            for chosen in combinations(spans[-2 * _MOST_MENTIONS :], count):
                if len({end for _, end, _ in chosen}) == count:
                    template = stem
                    for start, end, _ in reversed(chosen):
                        template = template[:start] + _SLOT + template[end:]
                    yield template, _Member(stem, degrees, chosen[-1][2])


def _set_of(members: list[_Member]) -> AngleSet:
    found = AngleSet({}, [])
    for member in sorted(members, key=lambda member: member.degrees not in ANGLES):
        if found.stems.setdefault(member.degrees % 180, member.stem) != member.stem:
            found.repeats.append(member.stem)
    return found


def _is_part_of_a_set(template: str, members: list[_Member], has_neighbours: bool) -> bool:
    """Whether too few files are still angles. `day0` and `day45` are not, nor is `0d/leaf`."""
    if any(member.degrees not in (*ANGLES, -45) for member in members):
        return False
    unit, is_several = members[0].unit.lower(), len(members) > 1
    if _ENDS_IN_ANGLE.fullmatch(template):
        return bool(unit) or is_several or has_neighbours
    return is_several and (has_neighbours or unit not in ("", "d"))


def _capture_id(template: str) -> str:
    """The path without its angle. `leaf1/I45` is `leaf1`, since every leaf has an `I`."""
    at_end = _ENDS_IN_ANGLE.fullmatch(template)
    parts = []
    for part in (at_end[1] if at_end else template).split("/"):
        if _SLOT in part:
            part = _SLOT_WITH_WORDS.sub("", part).strip("-_ .")
        parts.append(part)
    *folders, name = parts
    folders = [folder for folder in folders if folder]
    if folders and _SLOT in posixpath.basename(template) and _NAMES_NO_LEAF.fullmatch(name):
        return "/".join(folders)
    return "/".join([*folders, name or "frame"])
