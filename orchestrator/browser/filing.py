"""What a downloaded file may be called, whether it is what it claims, and where it is kept."""

import fcntl
import hashlib
import os
import re
import shutil
import unicodedata
from collections.abc import Collection
from itertools import count
from pathlib import Path, PurePath

from orchestrator.errors import ActionError

HEAD_BYTES = 1024
_MAX_STEM_BYTES = 180
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_JPEG = (b"\xff\xd8\xff",)
_SIGNATURES = {
    "pdf": (b"%PDF-",),
    "png": (b"\x89PNG\r\n\x1a\n",),
    "jpg": _JPEG,
    "jpeg": _JPEG,
    "gif": (b"GIF87a", b"GIF89a"),
    "gz": (b"\x1f\x8b",),
    **dict.fromkeys(("zip", "xlsx", "docx", "pptx", "ods", "odt"), _ZIP),
}
_PLAIN_TYPES = frozenset({"csv", "tsv", "json"})
_PROGRAM = re.compile(rb"\x7fELF|MZ.{0,62}\x00|\xcf\xfa\xed\xfe|\xca\xfe\xba\xbe", re.DOTALL)
_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html)", re.IGNORECASE)
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


def safe_name(suggested: str) -> str:
    """One visible file name that means the same on every system and in a shell's argument list."""
    name = "".join(
        char if char.isprintable() and char not in '/\\:*?"<>|' else "_"
        for char in unicodedata.normalize("NFC", suggested)
    )
    path = PurePath(name.lstrip(".-~ ").rstrip(". ") or "download")
    suffix = path.suffix if len(path.suffix.encode()) <= 16 else ""
    stem = path.name.removesuffix(suffix).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    name = (stem + suffix).rstrip(". ")
    return f"_{name}" if _DEVICE.match(name) else name


def name_for_content(name: str, head: bytes, types: Collection[str]) -> str:
    """`name`, with the right extension if it had none. Raises unless the file is of one of `types`."""
    if not types:  # The job takes any file.
        return name
    claimed = next((kind for kind in types if name.lower().endswith(f".{kind}")), None)
    if claimed is None:
        # Portals serve invoices as `download.php`, or with no name at all.
        if evident := next(
            (
                kind
                for kind in types
                if _SIGNATURES.get(kind) != _ZIP and head.startswith(_SIGNATURES.get(kind, ()))
            ),
            None,
        ):
            return f"{name}.{evident}"
        raise ActionError(f"this job downloads only {', '.join(types)} files")
    if _WEB_PAGE.match(head) and (claimed in _SIGNATURES or claimed in _PLAIN_TYPES):
        raise ActionError(f"it is a web page, not a {claimed} file; the site may want a new sign-in")
    if not _fits(claimed, head):
        raise ActionError(f"its content is not that of a {claimed} file")
    return name


def _fits(kind: str, head: bytes) -> bool:
    if kind == "pdf":  # Readers allow for a preamble, and sloppy servers send one.
        return b"%PDF-" in head and not _PROGRAM.match(head)
    if kind in _SIGNATURES:
        return head.startswith(_SIGNATURES[kind])
    return kind in {"exe", "dll", "bin", "so"} or not _PROGRAM.match(head)


def file_away(source: Path, folder: Path, name: str, sha256: str, *, move: bool) -> tuple[Path, bool]:
    """Keep `source` in `folder`, unless its bytes are there already. Returns where, and whether it is new."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Locking the folder itself keeps parallel runs apart, and leaves no lock file among the user's.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if twin := _twin_in(folder, source.stat().st_size, sha256):
            return twin, False
        path = _free_path(folder, name)
        if not move:
            partial = folder / f".{sha256}.part"
            try:
                shutil.copyfile(source, partial)
            except OSError:
                partial.unlink(missing_ok=True)
                raise
            source = partial
        return source.rename(path), True
    finally:
        os.close(descriptor)


def _twin_in(folder: Path, size: int, sha256: str) -> Path | None:
    for path in sorted(folder.glob("[!.]*")):
        if path.is_file() and path.stat().st_size == size:
            with path.open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                    return path
    return None


def _free_path(folder: Path, name: str) -> Path:
    path = folder / name
    numbered = (path.with_stem(f"{path.stem} ({number})") if number > 1 else path for number in count(1))
    return next(candidate for candidate in numbered if not os.path.lexists(candidate))
