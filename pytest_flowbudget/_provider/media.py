"""The size of an image or a file that a request carries."""

import base64
import io
import wave
from functools import lru_cache
from typing import NamedTuple

# Google's SDK uses the other alphabet.
_FROM_URL_SAFE = str.maketrans("-_", "+/")
_TEXT_TYPES = ("data:text/", "data:application/json", "data:application/xml")
# Extracting text is slow, so these stand for the rest.
_PAGES_READ = 10


class Size(NamedTuple):
    """None of these is set for what cannot be read, such as a URL."""

    pixels: tuple[int, int] | None = None
    pages: int | None = None
    seconds: float | None = None
    text_bytes: int | None = None


@lru_cache(maxsize=64)  # A conversation sends its files again with each turn.
def size_of(source: str) -> Size:
    """`source` is base64, bare or in a data URL, or an address."""
    encoded = source.partition(";base64,")[2] if source.startswith("data:") else source
    if "://" in encoded[:20]:
        return Size()
    try:
        content = base64.b64decode(encoded.translate(_FROM_URL_SAFE) + "==")
        return Size(text_bytes=len(content)) if source.startswith(_TEXT_TYPES) else _read(content)
    except Exception:  # Each library has its own errors for a broken file.
        return Size()


def _read(content: bytes) -> Size:
    if b"%PDF-" in content[:1024]:
        import pypdf

        pages = pypdf.PdfReader(io.BytesIO(content)).pages
        sample = [len(page.extract_text().encode(errors="replace")) for page in pages[:_PAGES_READ]]
        return Size(pages=len(pages), text_bytes=sum(sample) * len(pages) // len(sample))
    if content[8:12] == b"WAVE":
        with wave.open(io.BytesIO(content)) as sound:
            return Size(seconds=sound.getnframes() / sound.getframerate())
    import imagesize  # type: ignore[import-untyped]

    width, height = imagesize.get(io.BytesIO(content))
    return Size(pixels=(width, height)) if min(width, height) > 0 else Size()
