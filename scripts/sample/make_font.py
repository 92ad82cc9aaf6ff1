#!/usr/bin/env python3
"""Writes the sample's font, assets-src/ui/lantern.ttf. Needs fonttools and skia-pathops.

Each letter is a round pen drawn along the lines in letters.py.
"""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import pathops
from fontTools.agl import UV2AGL
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.cu2quPen import Cu2QuPen
from fontTools.pens.ttGlyphPen import TTGlyphPen

from letters import ACCENTS, KERNING, MISSING, STROKES

FILE = Path(__file__).resolve().parents[2] / "assets-src" / "ui" / "lantern.ttf"

PEN = 92
DOT = 62
# How far an oval's handles reach. A circle's reach 0.55.
TENSION = 0.57
SIDE_BEARING = 72
DIGIT_WIDTH = 590
ARGUMENTS = {"M": 2, "L": 2, "H": 2, "V": 2, "D": 2, "O": 4, "C": 6}


@dataclass
class Letter:
    outline: pathops.Path
    advance: int


def oval(left: float, bottom: float, right: float, top: float) -> str:
    x, y = (left + right) / 2, (bottom + top) / 2
    return f"M {x} {top} H {left} {y} V {x} {bottom} H {right} {y} V {x} {top}"


def trace(path: pathops.Path, strokes: str) -> None:
    """Adds the middle lines to `path`."""
    words = strokes.split()
    x = y = 0.0
    while words:
        verb, count = words[0], ARGUMENTS[words[0]]
        numbers, words = [float(word) for word in words[1 : count + 1]], words[count + 1 :]
        to_x, to_y = numbers[-2:]
        reach_x, reach_y = (to_x - x) * TENSION, (to_y - y) * TENSION
        if verb == "M":
            path.moveTo(to_x, to_y)
        elif verb == "L":
            path.lineTo(to_x, to_y)
        elif verb == "C":
            path.cubicTo(*numbers)
        elif verb == "H":
            path.cubicTo(x + reach_x, y, to_x, to_y - reach_y, to_x, to_y)
        elif verb == "V":
            path.cubicTo(x, y + reach_y, to_x - reach_x, to_y, to_x, to_y)
        elif verb == "O":
            trace(path, oval(*numbers))
        x, y = to_x, to_y


def inked(strokes: str, pen: float = PEN) -> pathops.Path:
    """The outline of the strokes, standing on the baseline."""
    path = pathops.Path()
    trace(path, strokes)
    path.stroke(pen, pathops.LineCap.ROUND_CAP, pathops.LineJoin.ROUND_JOIN, 4)
    path.convertConicsToQuads(0.5)
    for dot in strokes.split("D ")[1:]:
        x, y = (float(word) for word in dot.split()[:2])
        disc = pathops.Path()
        trace(disc, oval(x - DOT, y - DOT, x + DOT, y + DOT))
        disc.close()
        path = pathops.op(path, disc, pathops.PathOp.UNION)
    return moved(path, 0, PEN / 2)


def moved(path: pathops.Path, x: float, y: float) -> pathops.Path:
    return path.transform(1, 0, 0, 1, x, y)


def spaced(character: str, outline: pathops.Path) -> Letter:
    """Gives a side less room the more white its own shape leaves there. Digits have one width."""
    left, _, right, _ = outline.bounds
    if character.isdigit():
        return Letter(moved(outline, (DIGIT_WIDTH - 380) / 2, 0), DIGIT_WIDTH)
    heights = range(10, 700 if character.isupper() else 520, 20)

    def bearing(edge: float, inwards: int) -> float:
        if not character.isalpha():
            return SIDE_BEARING * 0.8
        steps = range(0, 110, 5)
        depths = [
            next((step for step in steps if outline.contains((edge + step * inwards, y))), 110)
            for y in heights
        ]
        return SIDE_BEARING - 0.66 * sum(depths) / len(depths)

    before, after = bearing(left, 1), bearing(right, -1)
    return Letter(moved(outline, before - left, 0), round(before + right - left + after))


def accented(base: Letter, accent: str, is_capital: bool) -> Letter:
    rise = 170 if is_capital and accent != "\u0327" else 0
    mark = moved(inked(ACCENTS[accent], PEN * 0.85), base.advance / 2, rise)
    return Letter(pathops.op(base.outline, mark, pathops.PathOp.UNION), base.advance)


def name_of(character: str) -> str:
    return str(UV2AGL[ord(character)])


def kerning() -> str:
    """As a feature file."""
    rules = [
        f"pos {name_of(first)} {name_of(second)} {-closer};"
        for firsts, seconds, closer in KERNING
        for first in firsts
        for second in seconds
    ]
    scripts = "languagesystem DFLT dflt; languagesystem latn dflt;"
    return f"{scripts} feature kern {{ {' '.join(rules)} }} kern;"


def main() -> None:
    letters = {character: spaced(character, inked(lines)) for character, lines in STROKES.items()}
    letters[" "] = Letter(pathops.Path(), 270)
    for character in map(chr, range(0xC0, 0x100)):
        base, *accents = list(unicodedata.normalize("NFD", character))
        if accents and accents[0] in ACCENTS:
            bare = letters["\N{LATIN SMALL LETTER DOTLESS I}" if base == "i" else base]
            letters[character] = accented(bare, accents[0], base.isupper())

    named = {".notdef": spaced("H", inked(MISSING, PEN / 2))}
    named |= {name_of(character): letters[character] for character in sorted(letters)}
    glyphs = {}
    for name, letter in named.items():
        pen = TTGlyphPen(None)
        pathops.simplify(letter.outline, clockwise=True).draw(Cu2QuPen(pen, 1))
        glyphs[name] = pen.glyph()

    font = FontBuilder(1000, isTTF=True)
    font.setupGlyphOrder(list(named))
    font.setupCharacterMap({ord(character): name_of(character) for character in letters})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(
        {name: (letter.advance, glyphs[name].xMin) for name, letter in named.items()}
    )
    font.setupHorizontalHeader(ascent=960, descent=-260)
    font.setupNameTable(
        {
            "familyName": "Lantern",
            "styleName": "Regular",
            "fullName": "Lantern Regular",
            "psName": "Lantern-Regular",
            "licenseDescription": "Part of Lodestone, under the MIT or the Apache 2.0 licence.",
        },
        mac=False,
    )
    font.setupOS2(
        sTypoAscender=960, sTypoDescender=-260, usWinAscent=960, usWinDescent=260, fsType=0
    )
    font.setupPost()
    font.addOpenTypeFeatures(kerning())
    # With a fixed date, the same letters give the same bytes.
    font.updateHead(created=3_800_000_000, modified=3_800_000_000)
    FILE.parent.mkdir(exist_ok=True)
    font.save(FILE)


if __name__ == "__main__":
    main()
