"""The text of a downloaded file. Run as a program, since a PDF from a site can take any time or memory."""

import asyncio
import sys
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import ActionError

MAX_CHARACTERS = 45_000
TIME_LIMIT = 20.0
_MEMORY_LIMIT = 2**30


async def read_document(path: Path, start: int) -> str:
    """Up to `MAX_CHARACTERS` of a PDF or text file, from character `start` on."""
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-I",
        "-m",
        __name__,
        path,
        str(start),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        env={},
    )
    try:
        output, errors = await asyncio.wait_for(process.communicate(), TIME_LIMIT)
    except TimeoutError:
        raise ActionError(f'"{path.name}" could not be read within {TIME_LIMIT:.0f} seconds.') from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise ActionError(f'"{path.name}" could not be read: {cause[:200]}')
    text = output.decode()
    if len(text) > MAX_CHARACTERS:
        return f"{text[:MAX_CHARACTERS]}\n(Cut here. Read on with start={start + MAX_CHARACTERS}.)"
    return text if text.strip() else "(No text here. A scanned document has none.)"


def _pdf_parts(path: Path) -> Iterator[str]:
    from pypdf import PdfReader

    pages = PdfReader(path).pages
    for number, page in enumerate(pages, 1):
        if text := page.extract_text().strip():
            yield f"(Page {number} of {len(pages)})\n{text}\n"


def _text_parts(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while part := file.read(MAX_CHARACTERS):
            if "\0" in part:
                sys.exit("it is neither a PDF nor UTF-8 text.")
            yield part


def _main(path: Path, start: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    text = ""
    for part in _pdf_parts(path) if path.suffix.lower() == ".pdf" else _text_parts(path):
        text += part[start:]
        start = max(start - len(part), 0)
        if len(text) > MAX_CHARACTERS:
            break
    sys.stdout.buffer.write(text[: MAX_CHARACTERS + 1].encode(errors="replace"))


if __name__ == "__main__":
    _main(Path(sys.argv[1]), int(sys.argv[2]))
