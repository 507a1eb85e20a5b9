"""Lists and opens the text files in a file, a folder, a zip, a tar or a gzip."""

import gzip
import io
import re
import tarfile
import tempfile
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from lzma import LZMAError
from pathlib import Path, PurePosixPath
from typing import IO

import chardet

from stack_pipeline.core.errors import InputError
from stack_pipeline.core.post import CODE_PAGES
from stack_pipeline.core.scratch import scratch_folder
from stack_pipeline.ingest import limits

_READABLE_SUFFIX = re.compile(
    r"(\.(jsonl?|ndjson|csv|tsv|tab|txt|text|log|weechatlog|html?|md|sqlite"
    r"|zip|tar|tgz|gz|bz2|xz|\d+))?",
    re.IGNORECASE,
)
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_SAMPLE_BYTES = 1 << 23
_MIN_CONFIDENCE = 0.08  # Below this, a guess of any but the commonest code page is often wrong.
_BLANK_IRC_STYLES = bytes.maketrans(b"\x02\x03\x0f\x16\x1d\x1f", b" " * 6)  # They look binary.
_UTF8_NAMES = 0x800
_ENCRYPTED = 0x1
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, LZMAError, EOFError)


@dataclass(frozen=True)
class File:
    path: PurePosixPath  # an archive counts as a folder
    open: Callable[[], IO[bytes]]
    code_page: str | None = None  # the user's --encoding, which counts unless the file is Unicode

    def __str__(self) -> str:
        return str(self.path)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self}: {cause}")

    @cached_property
    def encoding(self) -> str:
        """The codec to read it with."""
        with self.reporting_errors(), self.open() as stream:
            sample = stream.read(_SAMPLE_BYTES).translate(_BLANK_IRC_STYLES)
        found = chardet.detect(
            sample,
            max_bytes=_SAMPLE_BYTES,
            include_encodings=("ascii", *_UNICODE, *CODE_PAGES),
            compat_names=False,
        )
        is_sure = found["confidence"] >= _MIN_CONFIDENCE or found["encoding"] == "cp1252"
        name = found["encoding"] if is_sure else None
        if name in _UNICODE:
            return name
        is_code_page = name in CODE_PAGES and not _is_mostly_utf8(sample)
        return self.code_page or (str(name) if is_code_page else "utf-8")

    @contextmanager
    def text(self, encoding: str = "", errors: str = "strict") -> Iterator[IO[str]]:
        """Open it as text. Every kind of line end reads as a line feed."""
        with self.reporting_errors(), self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding or self.encoding, errors)
            except UnicodeError:
                raise self.wrong_encoding() from None

    def head(self) -> str:
        """Return its start, to recognise it by. This never fails, as the file may not be text."""
        with self.text(errors="replace") as text:
            return text.read(1 << 16)

    def read_page(self) -> str:
        with self.text() as text:
            whole = text.read(limits.PAGE_CHARACTERS + 1)
        if len(whole) > limits.PAGE_CHARACTERS:
            raise self.error(f"a page is over the limit of {limits.PAGE_CHARACTERS:,} characters")
        return whole

    def lines(self, encoding: str = "") -> Iterator[str]:
        """Yield each line with its line feed. Raise if one is over the limit."""
        longest = 2 * limits.MESSAGE_CHARACTERS
        with self.text(encoding) as text:
            while line := text.readline(longest):
                if len(line) == longest:
                    raise self.too_long()
                yield line

    def wrong_encoding(self) -> InputError:
        return self.error(
            f"its text is not valid {self.encoding}; save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252"
        )

    def too_long(self) -> InputError:
        return self.error(
            f"a message is over the limit of {limits.MESSAGE_CHARACTERS:,} characters"
        )

    @contextmanager
    def reporting_errors(self) -> Iterator[None]:
        """Turn errors of reading and unpacking into an InputError that names the file."""
        try:
            yield
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None
        except (*_DAMAGE, NotImplementedError, UnicodeError) as error:
            cause = str(error).partition("\n")[0]
            raise self.error(f"damaged or cut short: {cause}") from None


def _is_mostly_utf8(sample: bytes) -> bool:
    """One stray byte makes chardet rule out UTF-8, and its guess would garble all the rest."""
    beyond_ascii = len(sample) - len(sample.decode("ascii", "ignore"))
    return 3 * (len(sample) - len(sample.decode("utf-8", "ignore").encode())) <= beyond_ascii


def on_disk(path: Path) -> File:
    return File(PurePosixPath(_to_nfc(path.absolute().as_posix())), lambda: path.open("rb"))


def files_at(path: Path, cleanup: ExitStack, code_page: str | None = None) -> list[File]:
    """List the text files at a path, with those in its archives. `cleanup` closes the archives.

    No member of an archive is written to disk under its own name, so none can escape its folder.
    """
    with on_disk(path).reporting_errors():
        if path.is_dir():
            found = [on_disk(file) for file in sorted(_files_under(path))]
        elif path.is_file():
            found = [on_disk(path)]
        elif path.exists():  # a pipe, which can be read only once
            with path.open("rb") as pipe:
                copy = _Unpacker(on_disk(path), limits.UNPACKED_BYTES, cleanup).copy(pipe)
            found = [File(on_disk(path).path, copy)]
        else:
            raise InputError(f"{path}: no such file or folder")
    files: list[File] = []
    for file in found:
        with file.reporting_errors(), file.open() as stream:
            size = stream.seek(0, 2)
        files.extend(_Unpacker(file, size, cleanup).unpack(file))
    return [replace(file, code_page=code_page) for file in files]


def _files_under(folder: Path) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.is_file() and _is_wanted((entry.name,)):
            yield entry
        elif entry.is_dir() and not entry.is_symlink() and not _is_hidden(entry.name):
            is_a_workspace = (entry / "stacks.duckdb").exists()
            yield from () if is_a_workspace else _files_under(entry)


class _Unpacker:
    """Opens one archive, and the archives in it, within one limit of bytes."""

    def __init__(self, archive: File, size: int, cleanup: ExitStack) -> None:
        self._archive = archive
        self._cleanup = cleanup
        by_ratio = max(size * limits.PACKING_RATIO, limits.PACKING_RATIO_FROM_BYTES)
        self._byte_limit = min(by_ratio, limits.UNPACKED_BYTES)
        self._bytes = self._members = 0
        self._scratch: Path | None = None

    def unpack(self, file: File, depth: int = 0) -> Iterator[File]:
        with file.reporting_errors():
            with file.open() as stream:
                start = stream.read(262)
            if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
                members = self._zip(file)
            elif start[257:] == b"ustar" or re.search(r"\.(tar\.\w+|tgz)$", file.path.name.lower()):
                members = self._tar(file)
            elif start.startswith(b"\x1f\x8b"):
                members = self._gzip(file)
            else:
                yield file
                return
            if depth == limits.ARCHIVE_DEPTH:
                raise file.error(f"over the limit of {depth} archives inside each other")
            for member in sorted(members, key=lambda member: member.path):
                try:
                    yield from self.unpack(member, depth + 1)
                except InputError as error:
                    if self._bytes > self._byte_limit or self._members > limits.ARCHIVE_MEMBERS:
                        raise
                    # It may be an attachment, which nobody will open.
                    yield File(member.path, partial(_fail, error))

    def copy(self, stream: IO[bytes] | gzip.GzipFile) -> Callable[[], IO[bytes]]:
        self._scratch = self._scratch or self._cleanup.enter_context(scratch_folder())
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as copy:
            while block := stream.read(1 << 20):
                self._count(size=len(block))
                copy.write(block)
        return on_disk(Path(copy.name)).open

    def _zip(self, file: File) -> Iterator[File]:
        archive = zipfile.ZipFile(self._cleanup.enter_context(file.open()))
        self._count(members=len(archive.infolist()))
        for member in archive.infolist():
            name = member.filename
            if not member.flag_bits & _UTF8_NAMES:
                with suppress(UnicodeError):  # Slack writes UTF-8 names without saying so.
                    name = name.encode("cp437").decode()
            if not name.endswith(("/", "\\")) and _is_wanted(parts := _safe_parts(name)):
                if member.flag_bits & _ENCRYPTED:
                    raise file.error("needs a password; unzip it first")
                self._count(size=member.file_size)
                yield File(file.path.joinpath(*parts), partial(archive.open, member))

    def _tar(self, file: File) -> Iterator[File]:
        with file.open() as stream, tarfile.open(fileobj=stream) as archive:
            for member in archive:
                self._count(members=1)
                wanted = member.isfile() and _is_wanted(parts := _safe_parts(member.name))
                if wanted and (content := archive.extractfile(member)):
                    yield File(file.path.joinpath(*parts), self.copy(content))
                else:
                    self._count(size=member.size)  # Skipping it still means unpacking it.

    def _gzip(self, file: File) -> Iterator[File]:
        with file.open() as stream, gzip.GzipFile(fileobj=stream) as content:
            is_named_so = file.path.suffix.lower() == ".gz"
            yield File(file.path.with_suffix("") if is_named_so else file.path, self.copy(content))

    def _count(self, size: int = 0, members: int = 0) -> None:
        self._bytes += size
        self._members += members
        if self._bytes > self._byte_limit:
            raise self._archive.error(
                f"unpacks to over {self._byte_limit // 10**6:,} MB, the limit for an archive of "
                "its size; if you trust it, unpack it and import the folder"
            )
        if self._members > limits.ARCHIVE_MEMBERS:
            raise self._archive.error(f"over the limit of {limits.ARCHIVE_MEMBERS:,} files")


def _fail(error: InputError) -> IO[bytes]:
    raise error


def _safe_parts(name: str) -> tuple[str, ...]:
    return tuple(part for part in re.split(r"[/\\]", _to_nfc(name)) if part.strip("."))


def _to_nfc(name: str) -> str:
    """Compose a name's accents, which macOS stores apart from their letters."""
    return unicodedata.normalize("NFC", name)


def _is_hidden(name: str) -> bool:
    # zulip-archive writes a topic's first letter as ".E2" where it is not ASCII.
    return bool(re.match(r"__MACOSX$|\.(?![0-9A-F]{2}.*\.json$)", name))


def _is_wanted(parts: tuple[str, ...]) -> bool:
    if not parts or any(map(_is_hidden, parts)):
        return False
    return bool(_READABLE_SUFFIX.fullmatch(PurePosixPath(parts[-1]).suffix))
