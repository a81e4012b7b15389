"""Reading an annotation's labels, and advising on those that are not classes."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from pm_ingest.config.annotations import AnnotationSettings
from pm_ingest.errors import BadFile
from pm_ingest.formats.labelme_json import Annotation, Model, read_annotation
from pm_ingest.formats.labelme_masks import class_ids, label_key
from pm_ingest.store.records import Notice

# What labelme writes today, and wrote on Chinese Windows. A short file may be valid in both.
_USUAL_ENCODINGS = ("utf-8", "gbk")
_MOST_COMPARED = 254  # labels of one file: no mask has more classes


def readings(
    read: Callable[[bytes, str | None], Model], data: bytes, encoding: str | None
) -> Iterator[Model]:
    """Yield the file in each encoding that it may have, the given or detected one first."""
    others = () if data.isascii() else _USUAL_ENCODINGS
    failures = []
    for candidate in (encoding, *others):
        try:
            yield read(data, candidate)
        except BadFile as error:
            failures.append(error)
    if len(failures) > len(others):
        raise failures[0]


def read_with_known_labels(
    data: bytes, settings: AnnotationSettings, encoding: str | None
) -> Annotation:
    """The user's own labels settle the encoding: take the reading that has most of them."""
    known, doubtful = class_ids(settings), []
    for annotation in readings(read_annotation, data, encoding):
        unknown = sum(label_key(shape.label) not in known for shape in annotation.shapes)
        if not unknown:
            return annotation
        doubtful.append((unknown, annotation))
    return min(doubtful, key=lambda reading: reading[0])[1]


def label_notices(files: Sequence[Mapping[str, Any]], recipe: AnnotationSettings) -> list[Notice]:
    """`files` holds each annotation's `label_facts`."""
    counts: Counter[str] = Counter()
    spelling: dict[str, str] = {}
    for label, count in sorted(pair for facts in files for pair in facts["labels"].items()):
        counts[spelling.setdefault(label_key(label), label)] += count
    known = class_ids(recipe)
    unknown = [label for label in counts if label_key(label) not in known]
    if not unknown:
        return []
    class_of = {label_key(label): label for label in unknown}
    class_of |= {k: recipe.classes[i - 1] for k, i in known.items() if 0 < i <= len(recipe.classes)}
    # A class that --label-map names must stay, even if nothing is drawn in it.
    needed = [*spelling, *map(label_key, recipe.label_map)]
    names = list(dict.fromkeys(class_of[key] for key in needed if key in class_of))
    sizes = [
        {class_of[key]: size for key, size in facts["sizes"].items() if key in class_of}
        for facts in files
    ]
    classes = _outermost_first(names, sizes)
    target = recipe.classes[0 if classes[0] == unknown[0] and len(classes) > 1 else -1]
    message = (
        f"Labels found. To take them all, give --classes {shlex.quote(','.join(classes))}, "
        f"or map them, as in --label-map {shlex.quote(f'{unknown[0]}={target}')}"
    )
    items = [f"{label}: {count} shapes" for label, count in counts.most_common()]
    return [Notice(kind="unknown_labels", message=message, items=items)]


def _outermost_first(names: list[str], files: list[dict[str, float]]) -> list[str]:
    """What contains another thing is the larger of the two, in the photos that show both."""
    larger: Counter[tuple[str, str]] = Counter()
    for sizes in files:
        ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_MOST_COMPARED]
        larger.update(combinations(ranked, 2))
    outer = Counter(small for (big, small), count in larger.items() if count > larger[small, big])
    largest = dict.fromkeys(names, 0.0)
    for sizes in files:
        largest |= {name: max(size, largest[name]) for name, size in sizes.items()}
    return sorted(names, key=lambda name: (outer[name], -largest[name]))
