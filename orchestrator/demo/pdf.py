"""One-page PDFs of plain text."""

from collections.abc import Sequence
from io import BytesIO

from pypdf import PaperSize, PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject


def text_pdf(title: str, lines: Sequence[str]) -> bytes:
    writer = PdfWriter()
    page = writer.add_blank_page(*PaperSize.A4)
    font = {
        "/Type": "/Font",
        "/Subtype": "/Type1",
        "/BaseFont": "/Helvetica",
        "/Encoding": "/WinAnsiEncoding",
    }
    body_font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    fonts = DictionaryObject({NameObject("/Body"): body_font})
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})

    body = " ".join(map(_next_line, lines))
    content = ContentStream(None, writer)
    content.set_data(f"BT 72 780 Td 20 TL /Body 20 Tf {_next_line(title)} T* /Body 11 Tf {body} ET".encode())
    page.replace_contents(content)

    file = BytesIO()
    writer.write(file)
    return file.getvalue()


def _next_line(text: str) -> str:
    return f"<{text.encode('cp1252').hex()}> '"  # In hex, no character needs escaping.
