"""The files under SOURCE: listed once, and read only by their listed names."""

import errno
import os
import posixpath
import re
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache
from glob import escape
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pm_ingest.config.limits import MAX_FILE_BYTES
from pm_ingest.errors import BadFile, IngestError, UsageError
from pm_ingest.store.checksums import checksum
from pm_ingest.store.records import FileRow
from pm_ingest.store.versions import DATASET_ENTRIES, LOCK, is_output_folder

if TYPE_CHECKING:
    from pm_ingest.store.downloads import Downloads

Decoded = TypeVar("Decoded")
Item = TypeVar("Item")

_FILES_TIMED, _SLOW_ANSWER_SECONDS = 7, 0.0003
_QUESTIONS_AT_ONCE, _FILES_AT_ONCE = 16, 6
_LITTER_NAMES = {"thumbs.db", "desktop.ini"}
_LITTER_FOLDERS = {"__macosx", "@eadir", "x-anylabeling-exif-backup"}
_SYSTEM_FOLDERS = {"$recycle.bin", "system volume information", "lost+found", ".snapshot"}


class SourceFile(NamedTuple):
    """A file's bytes, with the checksum of those very bytes."""

    path: str
    data: bytes
    checksum: str

    def decode(self, decoder: Callable[[bytes], Decoded]) -> Decoded:
        """Apply `decoder`, and name this file in any rejection."""
        try:
            return decoder(self.data)
        except BadFile as error:
            raise type(error)(error.reason, self.path, error.details) from None


class Listed(NamedTuple):
    location: str
    size: int
    modified_ns: int


@dataclass
class SourceTree:
    """Files by their path below SOURCE: NFC, with forward slashes, sorted."""

    root: Path
    files: dict[str, Listed] = field(default_factory=dict)
    set_aside: list[FileRow] = field(default_factory=list)
    single_file: bool = False
    exclude: tuple[str, ...] = ()
    checksums: dict[str, str] = field(default_factory=dict)
    """By path, where an earlier run's may be trusted."""
    is_slow: bool = False
    """Whether each question about a file takes milliseconds, as on a share."""
    copies: "Downloads | None" = None
    """While this is set, what is read is kept there, and is not fetched a second time."""

    def read(self, path: str) -> SourceFile:
        known = self.checksums.get(path)
        if self.copies and known and (data := self.copies.recall(known)):
            return SourceFile(path, data, known)
        file = self._fetch(path)
        if self.copies:
            self.copies.keep(file.checksum, file.data)
        return file

    def each(
        self, ask: Callable[[Item], Decoded], items: Iterable[Item], at_once: int = _FILES_AT_ONCE
    ) -> list[Decoded]:
        """On a share, many answers are awaited at once. On a local disk, threads only hinder."""
        if not self.is_slow:
            return list(map(ask, items))
        with ThreadPoolExecutor(at_once) as pool:
            return list(pool.map(ask, items))

    def _fetch(self, path: str) -> SourceFile:
        listed = self.files[path]
        if listed.size > MAX_FILE_BYTES:
            raise BadFile(f"is {listed.size:,} bytes, over the limit of {MAX_FILE_BYTES:,}", path)
        data = Path(listed.location).read_bytes()
        if _listed(listed.location) != listed:
            raise OSError(errno.EBUSY, "it changed during the run; run again", listed.location)
        return SourceFile(path, data, checksum(data))

    def ending_in(self, suffixes: tuple[str, ...]) -> list[str]:
        """The paths with one of these lower-case suffixes, in any letter case."""
        return [path for path in self.files if path.lower().endswith(suffixes)]

    def only(self, paths: Iterable[str]) -> "SourceTree":
        """The part of the listing that one batch of captures needs."""
        files = {path: self.files[path] for path in paths}
        known = {path: self.checksums[path] for path in files if path in self.checksums}
        return SourceTree(self.root, files, checksums=known)

    def add_companions(self, belongs: Callable[[str], bool]) -> None:
        """Where SOURCE is one file, also list the files beside it whose names `belongs` takes."""
        if self.single_file:
            for location in sorted(self.root.iterdir()):
                name = _clean(location.name)
                if belongs(name) and location.is_file() and not self.excluding(name):
                    self.files.setdefault(name, _listed(str(location)))

    def excluding(self, path: str) -> str | None:
        """The first `--exclude` glob that matches."""
        return next((glob for glob in self.exclude if is_excluded_by(path, glob)), None)


def read_file(path: str | Path) -> SourceFile:
    """One file, by the same rules as a source's."""
    source = scan_source(Path(path))
    if not source.single_file:
        raise IngestError(f"{path}: is a folder; name one file")
    return source.read(*source.files)


def stem_of(path: str) -> str:
    """`day1/leaf07.TIF` gives `day1/leaf07`."""
    return posixpath.splitext(path)[0]


def suffix_of(path: str) -> str:
    """`day1/leaf07.TIF` gives `.tif`."""
    return posixpath.splitext(path)[1].lower()


def scan_source(source: Path, exclude: Iterable[str] = (), out: Path | None = None) -> SourceTree:
    """List `source`, leaving out datasets and setting aside litter and excluded files."""
    require_source(source)
    source = source.resolve()
    globs = tuple(exclude)
    if source.is_file():
        files = {_clean(source.name): _listed(str(source))}
        return SourceTree(source.parent, files, single_file=True, exclude=globs)
    tree, locations = SourceTree(source, exclude=globs), {}
    for path, entry in sorted(_walk(str(source), "", out), key=lambda found: found[0]):
        if _is_litter(path):
            tree.set_aside.append(FileRow(path, status="ignored", reason="system or backup file"))
        elif glob := tree.excluding(path):
            tree.set_aside.append(FileRow(path, status="excluded", reason=f"--exclude {glob}"))
        elif not entry.is_file():
            reason = "a link to a folder or to nothing, or not a plain file"
            tree.set_aside.append(FileRow(path, status="ignored", reason=reason))
        elif path in locations:
            raise IngestError(f"{path}: two files have this name in Unicode; rename one")
        else:
            locations[path] = entry.path
    tree.is_slow = _answers_slowly(list(locations.values())[:_FILES_TIMED])
    listed = tree.each(_listed, locations.values(), _QUESTIONS_AT_ONCE)
    tree.files = dict(zip(locations, listed, strict=True))
    return tree


def require_source(source: Path) -> None:
    if not source.exists():
        raise IngestError(f"{source}: no such file or folder. If it is on a share, mount it")


def _walk(folder: str, prefix: str, out: Path | None) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with os.scandir(folder) as scan:
        entries = list(scan)
    names = {entry.name for entry in entries}
    if prefix and is_output_folder(Path(folder), names):
        return
    # Where a first run has begun or failed, the folder may hold the user's files too.
    if LOCK in names or Path(folder) == out:
        entries = [entry for entry in entries if entry.name not in DATASET_ENTRIES]
    if Path(folder) == out and any(not _is_litter(entry.name) for entry in entries):
        raise UsageError(
            f"--out {folder} lies inside the source and holds other files, which would no longer "
            "be read; give the dataset its own folder"
        )
    for entry in entries:
        path = prefix + _clean(entry.name)
        if not entry.is_dir(follow_symlinks=False):
            yield path, entry
        elif entry.name.casefold() not in _SYSTEM_FOLDERS:
            yield from _walk(entry.path, path + "/", out)


def _answers_slowly(locations: list[str]) -> bool:
    """For most of them, so that one busy moment does not count."""
    slow_answers = 0
    for location in locations:
        start = time.perf_counter()
        _listed(location)
        slow_answers += time.perf_counter() - start > _SLOW_ANSWER_SECONDS
    return 2 * slow_answers > len(locations)


def _listed(location: str) -> Listed:
    status = os.stat(location)  # noqa: PTH116 (a Path for each of 200,000 files is slow)
    return Listed(location, status.st_size, status.st_mtime_ns)


def _clean(name: str) -> str:
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def _is_litter(path: str) -> bool:
    *folders, name = path.casefold().split("/")
    return (
        name.startswith((".", "~$"))
        or name in _LITTER_NAMES
        or name.endswith(".aae")
        or any(folder.startswith(".") or folder in _LITTER_FOLDERS for folder in folders)
    )


def is_excluded_by(path: str, glob: str) -> bool:
    """A glob may name a file, a capture or a folder above it, at any depth."""
    return bool(_glob_pattern(glob).match(f"/{path.casefold()}/"))


@cache
def _glob_pattern(glob: str) -> re.Pattern[str]:
    glob = _clean(glob).replace("\\", "/").casefold().strip()
    glob = glob.removeprefix("./").removeprefix("**/").strip("/")
    forms = glob, glob.replace("**/", ""), escape(glob)  # an id may hold brackets
    return re.compile("|".join(translate(f"*/{form}/*") for form in forms))
