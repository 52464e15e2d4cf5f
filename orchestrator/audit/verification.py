"""Whether the record is as it was written. It needs the files and the public key, and nothing else."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from orchestrator.audit import seals
from orchestrator.audit.archive import RESULT_FILE, SEAL_FILE, TRIM_FILE, Archive, evidence
from orchestrator.audit.files import checksum, lines_of, open_plain, read_small
from orchestrator.audit.keys import PUBLIC_KEY_FILE, read_public_key
from orchestrator.audit.log import AUDIT_FILE, hash_after, is_being_written
from orchestrator.audit.seals import HEAD_FILE, SEALS_FILE, Entry, Kind, Position
from orchestrator.errors import SetupError
from orchestrator.text import printable


class State(StrEnum):
    INTACT = auto()
    PRUNED = auto()
    UNSEALED = auto()
    ALTERED = auto()


@dataclass(frozen=True)
class Finding:
    run_id: str | None  # None: the chain of seals itself.
    state: State
    detail: str
    events: int = 0
    seal: str | None = None


class _Altered(Exception):
    pass


def verify(
    archive: Archive, names: Collection[str], key: Path | None, anchors: Collection[str]
) -> Iterator[Finding]:
    """The named runs, or with no name all of them and their chain."""
    if malformed := [anchor for anchor in anchors if not re.fullmatch("[0-9a-f]{64}", anchor)]:
        raise SetupError(
            f"--seal '{printable(malformed[0][:80])}' is not 64 hex digits. Copy a result's `seal`."
        )
    if not (names or key or archive.folders() or (archive.home / PUBLIC_KEY_FILE).exists()):
        raise SetupError(f"There is no record in {archive.home}. Check CORDON_HOME.")
    verifier = Verifier(archive, read_public_key(key or archive.home / PUBLIC_KEY_FILE))
    if not names:
        yield from verifier.everything(anchors)
        return
    folders = [archive.find(name, or_gone=True) for name in names]
    findings = list(verifier.some(folders))
    yield from findings
    for anchor in sorted(set(anchors) - {finding.seal for finding in findings}):
        yield Finding(None, State.ALTERED, f"the seal {anchor} is not that of an intact run among these")


class Verifier:
    """Reads the chain as it stands now. Runs that begin later are left out."""

    def __init__(self, archive: Archive, key: Ed25519PublicKey) -> None:
        self._archive, self._key = archive, key
        # Not the entries, which are large.
        self._offsets: defaultdict[str, dict[Kind, int]] = defaultdict(dict)
        with seals.standing_still(archive.home) as self._size:
            self._folders = {folder.name for folder in archive.folders()}
            self._head = seals.read_head(archive.home, key)
        self._caught_up = self._size

    def everything(self, anchors: Collection[str] = ()) -> Iterator[Finding]:
        yield from self.chain(anchors)
        yield from map(self._run, sorted(self._folders | self._offsets.keys()))

    def losses(self) -> Iterator[Finding]:
        """What is wrong with the chain, and the runs that are gone. It reads no log."""
        yield from self.chain()
        gone = map(self._run, sorted(self._offsets.keys() - self._folders))
        yield from (finding for finding in gone if finding.state is State.ALTERED)

    def chain(self, anchors: Collection[str] = ()) -> Iterator[Finding]:
        """`anchors` are hashes of seals that were kept elsewhere."""
        return (Finding(None, State.ALTERED, problem) for problem in self._read_chain(set(anchors)))

    def some(self, folders: Collection[Path]) -> Iterator[Finding]:
        """These runs alone, in order. One outside CORDON_HOME is judged by its own copy of its seal."""
        at_home = {
            folder.name for folder in folders if folder.parent.resolve() == self._archive.runs.resolve()
        }
        for offset, line in seals.read_lines(self._archive.home, 0, self._size if at_home else 0):
            if seals.subject_of(line)[1] in at_home:
                self._note(offset, line)
        for folder in folders:
            yield self._run(folder.name) if folder.name in at_home else self._copy(folder)

    def _read_chain(self, anchors: set[str]) -> Iterator[str]:
        last, is_linked, strangers = Position(), True, 0
        has_met_head = self._head == last
        for number, (offset, line) in enumerate(seals.read_lines(self._archive.home, 0, self._size), 1):
            if not (entry := self._note(offset, line)):
                if not strangers:
                    yield f"{SEALS_FILE}:{number} was changed, or another key signed it"
                is_linked, strangers = False, strangers + 1
                continue
            if is_linked and (entry["number"], entry["previous"]) != (last.number + 1, last.hash):
                yield f"{SEALS_FILE}:{number} does not follow the entry before it: some were removed or moved"
            last, is_linked = Position(entry["number"], checksum(line)), True
            has_met_head |= last == self._head
            anchors.discard(last.hash)
        if strangers > 1:
            yield f"{strangers - 1} more entries of {SEALS_FILE} were changed, or another key signed them"
        if self._head is None:
            yield f"{HEAD_FILE} is missing or was changed, so the latest runs may have been removed"
        elif not has_met_head:
            yield f"{SEALS_FILE} lacks entry {self._head.number}, its last: its end was cut off or changed"
        yield from (f"the seal {anchor} is not in {SEALS_FILE}" for anchor in sorted(anchors))

    def _note(self, offset: int, line: bytes) -> Entry | None:
        entry = seals.verified(self._key, line)
        if not entry or entry["kind"] == Kind.HEAD:
            return None
        self._offsets[entry["run_id"]][Kind(entry["kind"])] = offset
        return entry

    def _run(self, run_id: str) -> Finding:
        with suppress(FileNotFoundError):
            if (finding := self._judge(run_id)).state is not State.ALTERED:
                return finding
        # It may have been sealed, trimmed or pruned since the chain was read.
        with seals.standing_still(self._archive.home) as size:
            self._caught_up = max(self._caught_up, size)
            for offset, line in seals.read_lines(self._archive.home, self._size, size):
                if seals.subject_of(line)[1] == run_id:
                    self._note(offset, line)
            return self._judge(run_id)

    def _judge(self, run_id: str) -> Finding:
        folder, offsets = self._archive.runs / run_id, self._offsets.get(run_id, {})
        log = folder / AUDIT_FILE
        if Kind.PRUNED in offsets and not log.exists():  # A log that was put back is searched like any other.
            return Finding(run_id, State.PRUNED, f"pruned on {self._date_of(offsets[Kind.PRUNED])}")
        if not (offsets or folder.is_dir()):
            raise SetupError(f"There is no run '{run_id}' in {folder.parent}, and no seal of one.")
        if not folder.is_dir():
            return Finding(run_id, State.ALTERED, "its folder was deleted, and not by `cordon runs prune`")
        if Kind.SEALED in offsets:
            line = self._line_at(offsets[Kind.SEALED])
            return self._sealed(folder, line, is_trimmed=Kind.TRIMMED in offsets)
        if Kind.OPENED not in offsets and log.exists() and log.stat().st_size:
            return Finding(run_id, State.ALTERED, f"nothing in {SEALS_FILE} that this key signed names it")
        if (folder / SEAL_FILE).exists():
            return Finding(run_id, State.ALTERED, f"its seal is missing from {SEALS_FILE}, or was changed")
        if not (offsets or any(folder.iterdir())):
            return Finding(run_id, State.UNSEALED, "it crashed before its log was made")
        return _unsealed(folder, run_id)

    def _copy(self, folder: Path) -> Finding:
        if (line := read_small(folder / SEAL_FILE)) is None:
            return _unsealed(folder, folder.name)
        trim = read_small(folder / TRIM_FILE) or b""
        is_its_trim = seals.subject_of(trim) == (Kind.TRIMMED, seals.subject_of(line)[1])
        return self._sealed(folder, line, is_trimmed=is_its_trim and bool(seals.verified(self._key, trim)))

    def _sealed(self, folder: Path, line: bytes, *, is_trimmed: bool = False) -> Finding:
        seal = seals.verified(self._key, line)
        if not seal or seal["kind"] != Kind.SEALED:
            return Finding(folder.name, State.ALTERED, f"{SEAL_FILE} was changed, or another key signed it")
        try:
            _check_log(folder, seal)
            _check_files(folder, seal, line, is_trimmed)
        except _Altered as problem:
            return Finding(seal["run_id"], State.ALTERED, str(problem))
        detail = f"{seal['events']:,} events" + (", transcript and screenshots trimmed" if is_trimmed else "")
        return Finding(seal["run_id"], State.INTACT, detail, seal["events"], checksum(line))

    def _line_at(self, offset: int) -> bytes:
        return next(seals.read_lines(self._archive.home, offset, self._caught_up))[1]

    def _date_of(self, offset: int) -> str:
        entry = seals.verified(self._key, self._line_at(offset))
        return str(entry["time"])[:10] if entry else ""


def _unsealed(folder: Path, run_id: str) -> Finding:
    try:
        events, _, _ = _follow_chain(folder, run_id)
    except _Altered as problem:
        return Finding(run_id, State.ALTERED, str(problem))
    why = "it is still running" if is_being_written(folder) else "it was killed or crashed"
    return Finding(run_id, State.UNSEALED, f"{why}; its {events:,} events follow each other", events)


def _check_log(folder: Path, seal: Entry) -> None:
    events, head, is_torn = _follow_chain(folder, seal["run_id"])
    if events < seal["events"]:
        raise _Altered(f"{AUDIT_FILE} was cut off after line {events}, of {seal['events']}")
    if events > seal["events"] or is_torn:
        raise _Altered(f"{AUDIT_FILE}:{seal['events'] + 1} was added after the seal")
    if head != seal["head"]:
        raise _Altered(f"{AUDIT_FILE} was rewritten with new hashes: it does not end as its seal says")


def _follow_chain(folder: Path, run_id: str) -> tuple[int, str, bool]:
    """How many whole lines there are, the last one's hash, and whether a part of another follows."""
    events, head = 0, run_id
    try:
        with open_plain(folder / AUDIT_FILE) as file:
            for line in lines_of(file):
                if not line.endswith(b"\n"):
                    return events, head, True
                events += 1
                if not (following := hash_after(head, line)):
                    raise _Altered(f"{AUDIT_FILE}:{events} was changed, or a line was removed or moved there")
                head = following
    except FileNotFoundError:
        raise _Altered(f"{AUDIT_FILE} was deleted") from None
    return events, head, False


def _check_files(folder: Path, seal: Entry, line: bytes, is_trimmed: bool) -> None:
    if (folder / SEAL_FILE).exists() and read_small(folder / SEAL_FILE) != line:
        raise _Altered(f"{SEAL_FILE} was changed")
    for name in dict.fromkeys([*seal["files"], *evidence(folder)]):
        if name not in seal["files"]:
            raise _Altered(f"{name} was added after the seal")
        if not (folder / name).is_file():
            if is_trimmed and name != RESULT_FILE:
                continue
            raise _Altered(f"{name} was deleted")
        if _checksum_as_signed(folder / name, line) != seal["files"][name]:
            raise _Altered(f"{name} was changed")


def _checksum_as_signed(path: Path, seal: bytes) -> str:
    if path.name == RESULT_FILE:  # It was signed before it could hold the seal's hash.
        return checksum(path.read_bytes().replace(f'"seal":"{checksum(seal)}"'.encode(), b'"seal":null'))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
