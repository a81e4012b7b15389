"""Which columns of a sheet are the sample, the severity and so on."""

import fnmatch
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from pm_ingest.errors import BadFile
from pm_ingest.formats.cells import Table, is_summary
from pm_ingest.formats.numbers import looks_numeric
from pm_ingest.samples.sheet_headings import Block, Column, find_block, heading_key, tidy

KEY_ROLES = ("capture", "sample")
NO_COLUMN = "none"
_MOST_TOP_ROWS = 20

# In lower case, letters and digits only. Earlier spellings win.
_SPELLINGS = {
    "capture": "capture captureid capturename filename file 文件名 文件名称 文件 图片名称 图片名 "
    "图像名称 照片名称",
    "sample": "sample sampleid samplename 样品编号 样本编号 样品号 样本号 样品名称 样本名称 样品 "
    "样本 样品id 样本id",
    "severity": "severity severitypct severitypercent diseaseseverity 严重度 严重程度 病害严重度 "
    "病害严重程度 发病严重度 病情严重度 白粉病严重度 病斑面积百分比 病斑面积占比 病斑面积率",
    "label": "label 标签",
    "split": "split 数据集划分",
    "exclude": "exclude excluded 排除 剔除 是否排除 是否剔除",
}
# These count only where no column above does their job: a 编号 may be a mere row number.
_LAST_RESORTS = {
    "sample": ("叶片编号 叶片号 叶片 叶号 编号", KEY_ROLES),
    "label": ("病级 病害等级 病情等级 发病等级 病害级别 病情级别 等级 级别", ("severity", "label")),
}
ROLES = tuple(_SPELLINGS)
# Where frames are cut, these name a leaf together. Elsewhere they are the user's own columns.
_PLACE_SPELLINGS = {
    "tray": "tray trayid trayname trayno traynumber plate plateid platename plateno dish 托盘 "
    "托盘编号 培养皿",
    "place": "place placeid position pos well 位置 孔位 leaf leafno leafnumber segment 叶位",
}


def with_place_roles(given: Mapping[str, str], tables: list[Table]) -> dict[str, str]:
    """`given`, with the headings of a tray and a place, and of a frame, that the sheet has."""
    known = {word for words in (_SPELLINGS | _PLACE_SPELLINGS).values() for word in words.split()}
    taken = {heading_key(heading) for heading in given.values()}
    headings: dict[str, str] = {}
    for table in tables:
        rows = ({heading_key(tidy(c)): tidy(c) for c in row} for row in table.rows[:_MOST_TOP_ROWS])
        header = max(rows, key=lambda row: (len(known & row.keys()), len(row)), default={})
        headings |= {key: heading for key, heading in header.items() if key not in taken}
    spellings = dict(_PLACE_SPELLINGS)
    if headings.keys().isdisjoint(_SPELLINGS["capture"].split()):
        spellings["capture"] = "frame frameid image photo"
    found = {
        role: next((headings[word] for word in words.split() if word in headings), None)
        for role, words in spellings.items()
    }
    return {role: heading for role, heading in found.items() if heading} | dict(given)


@dataclass
class Layout:
    """A worksheet's table, with its columns named."""

    block: Block
    scores: list[Column]
    """The severity columns."""
    named: dict[str, Column]
    """All others, by role or by their own heading in lower case."""
    place_keys: tuple[str, ...] = ()
    """Those of `named` that say where in which tray a leaf lies."""

    @property
    def names(self) -> list[str]:
        return [*self.named, "severity"] if self.scores else list(self.named)


def matches(pattern: str, heading: str) -> bool:
    """Whether the user's pattern names a heading. Only `*` and `?` are wildcards."""
    pattern, heading = tidy(pattern).casefold(), heading.casefold()
    if "*" in pattern or "?" in pattern:
        return bool(heading) and fnmatch.fnmatchcase(heading, pattern.replace("[", "[[]"))
    return bool(heading) and (heading_key(pattern) or pattern) == (heading_key(heading) or heading)


def columns_headed(patterns: str, columns: list[Column]) -> list[Column]:
    """The columns that any of the patterns, with `|` between them, names."""
    found = {column for pattern in patterns.split("|") for column in _headed(pattern, columns)}
    return [column for column in columns if column in found]


def _headed(pattern: str, columns: list[Column]) -> list[Column]:
    return (
        [c for c in columns if c.heading.casefold() == tidy(pattern).casefold()]
        or [c for c in columns if matches(pattern, c.heading)]
        or [c for c in columns if any(matches(pattern, p) for p in (*c.parts, c.full_heading))]
    )


def find_layout(
    table: Table, given: Mapping[str, str], *, has_places: bool = False
) -> Layout | None:
    """None if the worksheet has no column that names samples or captures."""
    place_keys = tuple(_PLACE_SPELLINGS) if has_places else ()
    keys = (*KEY_ROLES, *place_keys)
    block = find_block(table, lambda headings: _rank(headings, given, keys))
    if block is None:
        return None
    roles = _roles(block.columns, given)
    if roles.keys().isdisjoint(keys):
        return None
    scores = roles.pop("severity", [])
    if scores and "severity" not in given and table.delimiter != ",":
        scores += _unheaded_after(scores[-1], block.columns)
    if len(scores) > 1:
        scores = [column for column in scores if not is_summary(column.parts[0])] or scores
    for role, columns in roles.items():
        if len(columns) > 1:
            headings = " and ".join(repr(column.full_heading) for column in columns[:3])
            remedy = "rename one"
            if role == "label":
                remedy += ", or name them as `severity` and give: --severity-unit rating"
            raise BadFile(f"has two columns for {role!r}, headed {headings}; {remedy}")
    named = {role: column for role, (column,) in roles.items()}
    others = [c for c in block.columns if c.heading and c not in (*scores, *named.values())]
    return Layout(block, scores, named | _own_names(others, set(named)), place_keys)


def _rank(headings: list[str], given: Mapping[str, str], keys: tuple[str, ...]) -> tuple[int, ...]:
    """Most known headings win, since a title line may also begin with "Sample"."""
    columns = [Column(i, heading, [], "", []) for i, heading in enumerate(headings) if heading]
    roles = _roles(columns, given)
    texts = {heading for heading in headings if heading and not looks_numeric(heading)}
    return not roles.keys().isdisjoint(keys), len(roles), len(texts)


def _roles(columns: list[Column], given: Mapping[str, str]) -> dict[str, list[Column]]:
    wanted = {role: text for role, text in given.items() if text.casefold() != NO_COLUMN}
    roles = {role: columns_headed(patterns, columns) for role, patterns in wanted.items()}
    free = [column for column in columns if not any(column in each for each in roles.values())]
    for role, spellings in _SPELLINGS.items():
        if role not in given:
            roles[role] = _spelt(spellings, free, is_score=role == "severity")
    for role, (spellings, rivals) in _LAST_RESORTS.items():
        if not any(rival in given or roles[rival] for rival in rivals):
            roles[role] = _spelt(spellings, free, is_score=False)
    return {role: found for role, found in roles.items() if found}


def _spelt(spellings: str, columns: list[Column], *, is_score: bool) -> list[Column]:
    """Scores may be numbered, as `severity 2` is, or have their name in another heading row."""
    keys = {column: heading_key(column.heading) for column in columns}
    if is_score:
        keys = {column: key.rstrip("0123456789") for column, key in keys.items()}
    for spelling in spellings.split():
        if found := [column for column, key in keys.items() if key == spelling]:
            return found
    known = set(spellings.split()) if is_score else set()
    found = [c for c in columns if known.intersection(map(heading_key, c.parts))]
    # Over one column alone, it may be meant for the raters to its right too: the user must say.
    after = columns[columns.index(found[0]) + 1 :] if len(found) == 1 else []
    is_unsure = after and after[0].is_numeric and not any(after[0].above)
    return [] if is_unsure else found


def _unheaded_after(score: Column, columns: list[Column]) -> list[Column]:
    """Further scores, under a heading that was merged before the sheet was saved as text."""
    found = []
    for column in columns[score.index + 1 :]:
        if column.parts or not column.is_numeric:
            break
        column.heading = score.heading
        found.append(column)
    return found


def _own_names(columns: list[Column], taken: set[str]) -> dict[str, Column]:
    uses = Counter(column.heading.lower() for column in columns)
    named: dict[str, Column] = {}
    for column in columns:
        name = column.heading.lower()
        if uses[name] > 1:
            name = column.full_heading.lower()
        if name in ROLES or name in taken:
            name = f"user_{name}"
        if name in named:
            name = f"{name} {column.index + 1}"
        named[name] = column
    return named


def without_score_words(heading: str) -> str:
    """`Severity day 3 (%)` gives `day 3`."""
    rest = re.sub(r"(?i)(disease[ _]*)?severity|严重程?度|[(\[]?%[)\]]?", "", heading)
    return rest.strip(" _-.,:")
