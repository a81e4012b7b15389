"""What to ask where a sheet does not explain itself, each time with the options that answer it."""

import os
import re
from collections.abc import Mapping, Sequence

from pm_ingest.errors import BadFile, did_you_mean, some_of
from pm_ingest.formats.cells import Table, is_summary
from pm_ingest.formats.numbers import looks_numeric
from pm_ingest.samples.days import is_day
from pm_ingest.samples.sheet_headings import Block, Column, could_be_day, find_block
from pm_ingest.samples.sheet_roles import KEY_ROLES, NO_COLUMN, Layout, columns_headed

# Likeliest first.
_KEY_WORDS = (
    r"sample|leaf|blatt|probe|样|叶",
    r"image|photo|file|图|照",
    r"plant\b|plot|pot\b",
    r"\bid\b|name|number|\bno\b|号",
)
_SCORE_WORDS = (
    r"sever|严重",
    r"mildew|\bp\.?m(?![a-z])|inf|diseas|befall|病",
    r"scor|rat(ing|er)",
    r"grade|bonitur|%|级",
)
_SHOWN_HEADINGS = 20


def option_text(option: str, value: str) -> str:
    """An option that sh, cmd and PowerShell all read alike. Its value is matched as a glob."""
    value = re.sub(r'["$`\\!%\u201c-\u201e]', "?", value)
    return f"{option} {value}" if re.fullmatch(r"\w+", value) else f'{option} "{value}"'


def columns_option(roles: Mapping[str, str]) -> str:
    pairs = (f"{role}={heading.replace('=', '?')}" for role, heading in roles.items())
    return option_text("--sheet-columns", ",".join(pairs))


def encoding_hint(text: str, delimiter: str | None) -> str:
    if delimiter is None or text.isascii():
        return ""
    return " (if this looks garbled, name the file's encoding, as in --encoding gbk)"


def ask_for_key(tables: Sequence[Table], given: Mapping[str, str]) -> BadFile:
    blocks = [block for table in tables if (block := find_block(table, _rank_unknown))]
    if not blocks:
        return BadFile("needs a column headed `sample` or `capture`; found no table")
    block = blocks[0]
    key = _likely_key(block.columns)
    roles = {role: text for role, text in given.items() if role not in KEY_ROLES}
    roles = {"sample": pattern_for([key], block.columns)} | roles
    has_scores = any(columns_headed(word, block.columns) for word in ("severity", "label"))
    others = [column for column in block.columns if column is not key]
    if not has_scores and "label" not in roles and (scores := _likely_scores(others)):
        roles.setdefault("severity", pattern_for(scores, block.columns))
    options = columns_option(roles)
    worksheets = ""
    if len(blocks) > 1 and any(other.header != block.header for other in blocks):
        options = f"{option_text('--worksheet', block.table.name)} {options}"
        worksheets = f" Its worksheets are {some_of([repr(b.table.name) for b in blocks], 10)}."
    wanted = [repr(text) for role, text in given.items() if role in KEY_ROLES]
    return BadFile(
        f"needs a column headed {' or '.join(wanted) or '`sample` or `capture`'}; found "
        f"{_listed(block)}.{worksheets} If {key.heading!r} names the leaves, add: {options}"
    )


def ask_for_heading(role: str, pattern: str, layout: Layout, given: Mapping[str, str]) -> BadFile:
    columns = layout.block.columns
    nearest = did_you_mean(pattern, [column.heading for column in columns])
    meant = [column for column in columns if nearest.endswith(f" {column.heading!r})")]
    meant = meant or (_likely_scores(_unused(layout)) if role == "severity" else [])
    heading = pattern_for(meant, columns) if meant else NO_COLUMN
    return BadFile(
        f"no column is headed {pattern!r}{nearest}; found {_listed(layout.block)}. "
        f"Name the {role} column, as in: {columns_option({**given, role: heading})}"
    )


def ask_for_scores(layout: Layout, given: Mapping[str, str]) -> BadFile:
    unused = _unused(layout)
    likely = _likely_scores(unused)
    guess = likely or ([column for column in unused if column.is_numeric] or unused)[-1:]
    role = "severity" if guess[0].is_numeric or not any(guess[0].cells) else "label"
    named = columns_option({**given, role: pattern_for(guess, layout.block.columns)})
    if len(guess) > 1 and role == "severity":
        named += f" --across {_likely_across(guess)}"
    answers = [
        f"If the scores are in {some_of([repr(c.full_heading) for c in guess])}, add: {named}",
        f"If the sheet has no scores, add: {columns_option({**given, 'severity': NO_COLUMN})}",
    ]
    question = f"no column is headed `severity` or `label`; found {_listed(layout.block)}"
    return BadFile(_with_answers(question, answers if likely else answers[::-1]))


def ask_across(layout: Layout, given: Mapping[str, str]) -> BadFile:
    scores = layout.scores
    answers = ["If they are raters or repeats, to be averaged, add: --across raters"]
    if len({column.full_heading for column in scores}) == len(scores):
        position = 0 if _likely_across(scores) == "day" else 1
        answers.insert(position, "If each is one day's, add: --across day")
        one = columns_option({**given, "severity": pattern_for(scores[-1:], layout.block.columns)})
        answers.append(f"To read the last alone, add: {one}")
    headings = some_of([repr(column.full_heading) for column in scores])
    return BadFile(_with_answers(f"has {len(scores)} severity columns ({headings})", answers))


def ask_for_unit(units: list[str]) -> BadFile:
    meanings = {
        "rating": "ratings on your own scale, to be the labels",
        "grade": "grades of GB/T 17980 (0, 1, 3, 5, 7, 9)",
        "fraction": "fractions of the leaf's area",
        "percent": "percent of the leaf's area",
    }
    answers = [f"If they are {meanings[unit]}, add: --severity-unit {unit}" for unit in units]
    return BadFile(_with_answers("the scores could be in several units", answers))


def _with_answers(question: str, answers: list[str]) -> str:
    return "\n  ".join([f"{question}.", *answers])


def pattern_for(wanted: list[Column], columns: list[Column]) -> str:
    """A short pattern that names these columns and no others."""
    headings = [column.heading for column in wanted]
    start = os.path.commonprefix(headings).rstrip("0123456789")  # noqa: RUF071
    end = os.path.commonprefix([heading[::-1] for heading in headings])[::-1]  # noqa: RUF071
    globs = [f"{start}*", f"*{end.strip()}"] if len(set(headings)) > 1 else []
    each = "|".join(dict.fromkeys(heading.replace("|", "?") for heading in headings))
    for pattern in (*globs, each):
        if pattern != "*" and columns_headed(pattern, columns) == wanted:
            return pattern
    return "|".join(dict.fromkeys(column.full_heading.replace("|", "?") for column in wanted))


def evident_scores(layout: Layout) -> str | None:
    """The pattern of the columns that `--across` must mean: `severity Ann`..., or `day 1`..."""
    unused = [column for column in _unused(layout) if column.is_numeric]
    found = [c for c in unused if re.search("(?i)severity|严重程?度", c.heading)]
    if not found:
        found = [column for column in unused if is_day(column.heading)]
        if len({re.sub(r"\d+", "", column.heading) for column in found}) > 1:
            return None
    return pattern_for(found, layout.block.columns) if found else None


def _rank_unknown(headings: list[str]) -> tuple[int, ...]:
    return (len({heading for heading in headings if heading and not looks_numeric(heading)}),)


def _listed(block: Block) -> str:
    found = some_of([repr(c.heading) for c in block.columns if c.heading], _SHOWN_HEADINGS)
    return found + encoding_hint(found, block.table.delimiter)


def _unused(layout: Layout) -> list[Column]:
    return [column for name, column in layout.named.items() if name not in KEY_ROLES]


def _likely_key(columns: list[Column]) -> Column:
    headed = [column for column in columns if column.heading]
    for words in _KEY_WORDS:
        if found := [c for c in headed if re.search(words, c.heading.lower().replace("_", " "))]:
            naming = [c for c in found if not re.search("count|length|area", c.heading.lower())]
            if naming:
                return naming[0]
    return max(headed, key=lambda column: (not column.is_numeric, len(set(column.cells))))


def _likely_scores(columns: list[Column]) -> list[Column]:
    numeric = [c for c in columns if c.heading and c.is_numeric and not is_summary(c.parts[0])]
    for words in _SCORE_WORDS:
        if found := [c for c in numeric if re.search(words, c.full_heading.lower())]:
            return found
    return [column for column in numeric if could_be_day(column.heading)]


def _likely_across(scores: list[Column]) -> str:
    return "day" if all(any(map(is_day, column.parts)) for column in scores) else "raters"
