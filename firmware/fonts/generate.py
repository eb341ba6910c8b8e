"""Renders Inter into inter.bin, in the layout that core/font.c declares.

On Debian: apt install fonts-inter python3-pil python3-fonttools, then `make device-font`.
"""

import struct
import sys
from pathlib import Path

from fontTools.ttLib import TTFont
from PIL import Image, ImageDraw, ImageFont

SOURCE = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/fonts/opentype/inter")
# Drawing large and shrinking keeps the designed shapes, which hinting would bend to the grid.
OVERSAMPLE = 8
# A tailed l, so that a command cannot pass off an I as one; no ligatures, so "->" stays two signs.
FEATURES = ["cv05", "-calt", "-liga"]
MISSING = "\0"


def span(first, last):
    return "".join(map(chr, range(first, last + 1)))


ASCII = span(0x20, 0x7E)
LATIN = span(0xA0, 0x17F) + span(0x218, 0x21B)
GREEK_AND_CYRILLIC = span(0x386, 0x3CE) + span(0x400, 0x45F) + "Ґґ"
SIGNS = "‐‑–—‘’‚“”„†•…‰′″‹›€™←↑→↓↔⇒−≈≠≤≥✓✗⚠○●▶★⌘⏎"
TEXT = ASCII + LATIN + GREEK_AND_CYRILLIC + SIGNS

# In the order of the Font enum.
FACES = [
    ("Medium", 22, TEXT),
    ("Medium", 27, TEXT),
    ("SemiBold", 38, TEXT),
    ("SemiBold", 108, "0123456789%"),
]


def render(font, character):
    """Returns the advance in sixteenths of a pixel, the ink's offset from the pen, and the ink."""
    em = font.size
    canvas = Image.new("L", (3 * em, 3 * em))
    pen = ImageDraw.Draw(canvas)
    if character == MISSING:
        pen.rectangle((1.1 * em, 1.27 * em, 1.6 * em, 2 * em), outline=255, width=em // 14)
        advance = 0.7 * em
    else:
        pen.text((em, 2 * em), character, 255, font, anchor="ls", features=FEATURES)
        advance = font.getlength(character, features=FEATURES)
    shrunk = canvas.reduce(OVERSAMPLE).point(lambda level: round(level / 17))
    box = shrunk.getbbox() or (0, 0, 0, 0)
    size = em // OVERSAMPLE
    return round(advance * 16 / OVERSAMPLE), box[0] - size, box[1] - 2 * size, shrunk.crop(box)


def pack_nibbles(ink):
    levels = ink.tobytes() + b"\0"
    return bytes(high << 4 | low for high, low in zip(levels[::2], levels[1::2]))


def kerning_table(font):
    def width(text):
        return font.getlength(text, features=FEATURES) * 16 / OVERSAMPLE

    pairs = (round(width(a + b) - width(a) - width(b)) for a in ASCII for b in ASCII)
    return bytes(max(-128, min(127, adjustment)) & 0xFF for adjustment in pairs)


def main():
    directory = b""
    body = bytearray(12 * len(FACES))
    for weight, size, wanted in FACES:
        path = str(SOURCE / f"Inter-{weight}.otf")
        font = ImageFont.truetype(path, size * OVERSAMPLE, layout_engine=ImageFont.Layout.RAQM)
        available = TTFont(path).getBestCmap()
        characters = [MISSING] + sorted(c for c in wanted if ord(c) in available)
        glyphs = b""
        for character in characters:
            advance, left, top, ink = render(font, character)
            if advance == 0:
                continue  # such as the soft hyphen: nothing in a command may be invisible
            glyphs += struct.pack("<HHbbBBI", ord(character), advance, left, top, *ink.size, len(body))
            body += pack_nibbles(ink)
        kerning_at = len(body)
        body += kerning_table(font)
        body += bytes(-len(body) % 4)
        directory += struct.pack("<III", len(body), len(glyphs) // 12, kerning_at)
        body += glyphs
    body[: len(directory)] = directory
    Path(__file__).with_name("inter.bin").write_bytes(body)


main()
