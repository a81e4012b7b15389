"""The leaf that a file's name points to, once days and the marks of copying are taken off."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from pm_ingest.samples.day_words import MONTHS
from pm_ingest.samples.folders import names_one_leaf

_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
_LETTERS = re.compile(r"[^\W\d_]+")
_MONTH = "may"  # stands for every month, in every language
_MONTH_NUMBER, _DAY_NUMBER = "(?:0[1-9]|1[0-2])", r"(?:[0-2]\d|3[01])"
# Stricter than `is_day` is of folders: in a file's name, 03_05_24 is more often plot, row and leaf.
_DATE = (
    rf"{_START}(?:20[0-6]\d[-_. ]?{_MONTH_NUMBER}[-_. ]?{_DAY_NUMBER}"
    rf"|\d\d?[-_.]\d\d?[-_.]20[0-6]\d|\d\d\.\d\d\.\d\d"
    rf"|(?:{_MONTH}[-_ ]?\d\d?|\d\d?[- ]?{_MONTH})(?:[-_ ]20[0-6]\d)?){_END}"
    r"|(?:\d{4}年)?\d\d?月\d\d?日"
)
_DATES = re.compile(_DATE)
_DATES_WITH_TIMES = re.compile(rf"(?:{_DATE})(?:[-_ ]\d\d(?:[-_.h]?\d\d){{1,2}}{_END})?")
_DAYS = re.compile(
    rf"(?<![a-z])(?:day|tag|jour|dia|dpi|dai|hpi|week|wk)[-_ ]?\d{{1,3}}(?!\d)"
    rf"|{_START}(?:[dt]\d{{1,3}}|\d{{1,3}}(?:dpi|dai|hpi|hai|days?|d|h)){_END}"
    rf"|{_START}\d{{1,3}}[-_ ](?:dpi|dai|hpi|days?){_END}(?![-_ ]\d)"
    rf"|{_START}(?:mon|tues|wednes|thurs|fri|satur|sun)day{_END}|第\d+天"
)
_PHOTO_TYPE = "(?:jpe?g|png|bmp|tiff?|heic|webp)"
_EXTENSION = re.compile(rf"\.{_PHOTO_TYPE}$|[._-]{_PHOTO_TYPE}\.rf\.[0-9a-f]+.*")  # also Roboflow's
_IPHONE_EDIT = re.compile(r"^img_e(?=\d)")
# What follows one of these words only numbers the copies.
_COPY_WORD = re.compile(
    r"(?:copy|kopie|copie|copia|副本|aug|augment(?:ed|ation)?|[hv]?flip[a-z]*|mirror(?:ed)?|rotated?"
    r"|rotation|cropped|resized?|shifted|edited|compressed|thumb(?:nail)?)\d*|rot\d+|\d+deg(?:rees)?"
)
# These mark a copy only at the end of a name: `wheat_crop_001` is no copy of `wheat`.
_LAST_COPY_WORD = re.compile(
    r"(?:small(?:er)?|large|scaled|crop|rot|edit|orig(?:inal)?|bright(?:er|ness)?|dark(?:er)?"
    r"|contrast|blur(?:red)?|nois[ey]|zoom(?:ed)?|shift|lowres)\d*|\d+x\d+|\d+px"
)
# `rust (2)` may be a copy of `rust`, but `IMG` is not the source of every `IMG_0001`.
_MOST_COPIES_OF_A_NAME_WITHOUT_NUMBER = 3


def leaf_names(paths: Sequence[str], departed: Collection[str] = ()) -> list[str]:
    """For each capture id, a name that is equal for all that may show one leaf.

    `departed` holds such names of captures that are gone, since a copy may outlive its source.
    """
    in_leaf_folders = leaf_folders(paths)
    words = [_telling_words(in_leaf_folders.get(p, posixpath.basename(p))) for p in paths]
    own = [_spelt_alike(name) for name in words]
    known = {*own, *departed}
    source_of: dict[str, str] = {}
    for name, its_words in zip(own, words, strict=True):
        if source := next((part for part in _parts(its_words) if part in known), None):
            source_of[name] = source
    copies = Counter(source_of.values())

    def first_source(name: str) -> str:
        while source := source_of.get(name):
            if not _has_number(source) and copies[source] > _MOST_COPIES_OF_A_NAME_WITHOUT_NUMBER:
                break
            name = source
        return name

    return list(map(first_source, own))


def names_of_places(places: Sequence[tuple[str, str]], departed: Collection[str] = ()) -> list[str]:
    """`leaf_names` for pairs of a frame or table and a place in it, which may be ""."""
    frames = list(dict.fromkeys(frame for frame, _ in places))
    name_of = dict(zip(frames, leaf_names(frames, departed), strict=True))
    return [
        f"{name_of[frame]}/{_spelt_alike(_words(_plain(place)))}" if place else name_of[frame]
        for frame, place in places
    ]


def leaf_folders(paths: Sequence[str]) -> dict[str, str]:
    """The captures whose folder names their leaf, as in `leaf07/day3`, with that folder's name."""
    by_folder = defaultdict(list)
    for path in paths:
        by_folder[posixpath.dirname(path)].append(path)
    found: dict[str, str] = {}
    for folder, inside in by_folder.items():
        folders = folder.split("/")
        if leaf := next(filter(names_one_leaf, reversed(folders)), None):
            found |= {p: leaf for p in inside if not names_one_leaf(posixpath.basename(p))}
        elif folder and all(not _telling_words(posixpath.basename(path)) for path in inside):
            found |= dict.fromkeys(inside, folders[-1])
    return found


def uncopied(path: str) -> str:
    """A capture id without the marks of copying alone: equal for `x` and `x - Copy` beside it."""
    folder, name = posixpath.split(path)
    return f"{folder}/{' '.join(_without_copy_words(_words(_plain(name))))}"


def _plain(name: str) -> str:
    name = _EXTENSION.sub("", unicodedata.normalize("NFKC", name).casefold())
    return _IPHONE_EDIT.sub("img_", name)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name) or name.split()


def _telling_words(name: str) -> list[str]:
    name = _DAYS.sub(" ", _plain(name))
    name = _LETTERS.sub(lambda word: _MONTH if word[0] in MONTHS else word[0], name)
    undated = _DATES_WITH_TIMES.sub(" ", name)
    if not _has_number(undated):  # in IMG_20240503_101500, only the time tells photos apart
        undated = _DATES.sub(" ", name)
    return _without_copy_words(re.findall(r"[^\W_]+", undated))


def _without_copy_words(words: list[str]) -> list[str]:
    while len(words) > 1 and (_COPY_WORD.fullmatch(words[0]) or words[0] in ("of", "von", "de")):
        words = words[1:]
    for index, word in enumerate(words[1:], start=1):
        # Without a number before the word, those after it may be all that tells leaves apart.
        is_mark = word == "copy" or index == len(words) - 1 or _has_number("".join(words[:index]))
        if is_mark and _COPY_WORD.fullmatch(word):
            words = words[:index]
            break
    while len(words) > 1 and _LAST_COPY_WORD.fullmatch(words[-1]) and _has_number(words[-2]):
        words = words[:-1]
    return words


def _spelt_alike(words: Sequence[str]) -> str:
    """Equal for `leaf7`, `leaf_07` and `leaf 007`."""
    pieces = re.findall(r"\d+|[^\d ]+", " ".join(words))
    return " ".join(piece.lstrip("0") or "0" for piece in pieces)


def _parts(words: Sequence[str]) -> Iterator[str]:
    """The names that this one may have been made from: its beginnings, then its endings."""
    yield from (_spelt_alike(words[:end]) for end in range(len(words) - 1, 0, -1))
    yield from (_spelt_alike(words[start:]) for start in range(1, len(words)))


def _has_number(text: str) -> bool:
    return any(map(str.isdigit, text))
