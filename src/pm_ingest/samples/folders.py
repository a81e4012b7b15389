"""What the name of a folder says of the captures in it."""

import re
from functools import lru_cache

from pm_ingest.samples.days import is_day

_SPLIT_WORDS = {
    "train": "train|training|trn|训练",
    "val": "val|valid|validate|validation|dev|eval|验证",
    "test": "test|testing|tst|hold[ _-]?out|测试",
}
_FILLER = r"(?:sets?|data(?:set)?|images?|imgs?|photos?|split|leaves|集)"
_SPLIT_FOLDERS = {
    split: re.compile(rf"(?i)(\d\d?|{_FILLER})?[ _.-]*({words})[ _.-]*({_FILLER}|20\d\d)?")
    for split, words in _SPLIT_WORDS.items()
}
_LEAF = re.compile(r"(?i)(?<![a-z])(leaf|blatt|feuille|hoja|叶片?)[ _#.-]*(no[ _.-]*)?\d")
_STORAGE = re.compile(
    r"(?ix) dcim | camera | \d{3}(apple|canon|andro|media|_\w+) | images? | imgs? | photos? | jpe?g"
    r"| unlabell?ed | unsorted | ungraded | new | raw | originals?"
    r"| (plot|block|rep|batch|tray|plate|site|field|stage|train|test|val)[ _-]?\d+"
    r"| heading | flowering | grain[ _-]?filling"
)


def split_of_folder(name: str) -> str | None:
    """`Training set` gives `train`."""
    return next((split for split, form in _SPLIT_FOLDERS.items() if form.fullmatch(name)), None)


@lru_cache(maxsize=4096)
def split_filed_under(folder: str) -> str | None:
    """The split that the innermost such part of a path names."""
    return next(filter(None, map(split_of_folder, reversed(folder.split("/")))), None)


def names_one_leaf(name: str) -> bool:
    """Such as `leaf07` or `plot3 leaf 2`."""
    return bool(_LEAF.search(name))


def may_be_a_class(name: str) -> bool:
    """False for a folder that says when, where or which leaf, and not how diseased."""
    return not (
        split_of_folder(name) or is_day(name) or names_one_leaf(name) or _STORAGE.fullmatch(name)
    )
