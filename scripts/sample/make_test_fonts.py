#!/usr/bin/env python3
"""Writes the fonts that tests read into tests/fonts. Needs fonttools, brotli and pillow.

An em is 1,000 units. Each glyph is a box on the baseline, 50 units narrower than its advance.
Advances differ, so that a test can tell glyphs by their widths.
"""

import io
from pathlib import Path

from fontTools.colorLib.builder import buildCOLR, buildCPAL
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection, TTFont, newTable
from fontTools.ttLib.tables._c_m_a_p import CmapSubtable
from fontTools.ttLib.tables._k_e_r_n import KernTable_format_0
from fontTools.ttLib.tables.sbixGlyph import Glyph
from fontTools.ttLib.tables.sbixStrike import Strike
from fontTools.ttLib.tables.TupleVariation import TupleVariation
from fontTools.ttLib.woff2 import WOFF2FlavorData
from PIL import Image

FOLDER = Path(__file__).resolve().parents[2] / "tests" / "fonts"

# Each glyph's character, if it has one, and its advance.
Glyphs = dict[str, tuple[str, int]]

LATIN: Glyphs = {
    "space": (" ", 250),
    "A": ("A", 600),
    "B": ("B", 610),
    "V": ("V", 620),
    "e": ("e", 500),
    "f": ("f", 300),
    "i": ("i", 200),
    "f_i": ("", 430),
    "eacute": ("é", 510),
    "acutecomb": ("\u0301", 0),
    "smile": ("😀", 900),
    "kan": ("漢", 1000),
}
LATIN_FEATURES = """
feature liga { sub f i by f_i; } liga;
feature ss01 { sub A by B; } ss01;
feature kern { pos A V -100; pos [V] [A e] -200; } kern;
"""

SCRIPTS: Glyphs = {
    "alef": ("א", 350),
    "bet": ("ב", 750),
    "beh": ("ب", 800),
    "beh.init": ("", 310),
    "beh.medi": ("", 320),
    "beh.fina": ("", 830),
    "ka": ("क", 700),
    "ssa": ("ष", 710),
    "virama": ("्", 0),
    "i_sign": ("ि", 150),
    "k_ssa": ("", 950),
}
SCRIPT_FEATURES = """
languagesystem arab dflt; languagesystem dev2 dflt;
feature init { sub beh by beh.init; } init;
feature medi { sub beh by beh.medi; } medi;
feature fina { sub beh by beh.fina; } fina;
feature akhn { sub ka virama ssa by k_ssa; } akhn;
"""


def build(family: str, glyphs: Glyphs, *, is_cff: bool = False, grid: int = 0) -> FontBuilder:
    """With a `grid`, each box lies on it."""
    advances = {".notdef": 500} | {name: advance for name, (_, advance) in glyphs.items()}
    outlines = {}
    for name, advance in advances.items():
        pen = T2CharStringPen(advance, None) if is_cff else TTGlyphPen(None)
        if name != "space" and advance > 0:
            right, top = (advance - grid, 5 * grid) if grid else (advance - 50, 700)
            pen.moveTo((0, 0))
            for corner in [(0, top), (right, top), (right, 0)]:
                pen.lineTo(corner)
            pen.closePath()
        outlines[name] = pen.getCharString() if is_cff else pen.glyph()

    font = FontBuilder(1000, isTTF=not is_cff)
    font.setupGlyphOrder(list(advances))
    font.setupCharacterMap({ord(text): name for name, (text, _) in glyphs.items() if text})
    if is_cff:
        font.setupCFF(family, {}, outlines, {})
    else:
        font.setupGlyf(outlines)
    font.setupHorizontalMetrics({name: (advance, 0) for name, advance in advances.items()})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    names = {"familyName": family, "styleName": "Regular", "licenseDescription": "Free to test"}
    font.setupNameTable(names, mac=False)
    font.setupOS2()
    font.setupPost()
    font.updateHead(created=3_800_000_000, modified=3_800_000_000)
    return font


def latin(*, is_cff: bool = False) -> TTFont:
    font = build("Boxes", LATIN, is_cff=is_cff)
    font.addOpenTypeFeatures(LATIN_FEATURES)
    return font.font


def scripts() -> TTFont:
    font = build("Scripts", SCRIPTS)
    font.addOpenTypeFeatures(SCRIPT_FEATURES)
    return font.font


def packed(flavor: str) -> TTFont:
    font = latin()
    font.flavor = flavor
    if flavor == "woff2":
        font.flavorData = WOFF2FlavorData(transformedTables=["glyf", "loca", "hmtx"])
    return font


def old() -> TTFont:
    """As fonts of the 1990s are: with a `kern` table, and with its letters among the symbols."""
    letters = {name: LATIN[name] for name in ["space", "A", "B", "V"]}
    font = build("Old", {"C": ("C", 630)} | letters).font
    pairs = KernTable_format_0()
    pairs.coverage, pairs.kernTable = 1, {("A", "V"): -100, ("B", "V"): -50}
    font["kern"] = newTable("kern")
    font["kern"].version, font["kern"].kernTables = 0, [pairs]
    symbols = CmapSubtable.newSubtable(4)
    symbols.platformID, symbols.platEncID, symbols.language = 3, 0, 0
    symbols.cmap = {0xF000 + code: name for code, name in font.getBestCmap().items()}
    font["cmap"].tables = [symbols]
    return font


def variable() -> TTFont:
    """At a weight of 900, its A is 400 units wider."""
    font = build("Variable", {name: LATIN[name] for name in ["B", "A"]})
    font.setupFvar([("wght", 400, 400, 900, "Weight")], [])
    deltas = [(x, 0) for x in [0, 0, 400, 400, 0, 400, 0, 0]]
    font.setupGvar({"A": [TupleVariation({"wght": (0, 1, 1)}, deltas)]})
    return font.font


def colored() -> TTFont:
    """A is red under a narrow box of the text's colour, B goes from red to blue, and V is a PNG."""
    font = build("Colored", {name: LATIN[name] for name in ["e", "A", "B", "V", "i"]}).font
    stops = {"ColorStop": [(0.0, 0), (1.0, 1)]}
    ends = {"x0": 0, "y0": 0, "x1": 560, "y1": 0, "x2": 0, "y2": 100}
    gradient = {"Format": 4, "ColorLine": stops, **ends}
    glyphs = {"A": [("A", 0), ("i", 0xFFFF)], "B": {"Format": 10, "Glyph": "B", "Paint": gradient}}
    font["COLR"] = buildCOLR(glyphs)
    font["CPAL"] = buildCPAL([[(1, 0, 0, 1), (0, 0, 1, 1)]])
    picture = io.BytesIO()
    Image.new("RGB", (100, 100), (0, 128, 0)).save(picture, "PNG")
    strike = Strike(ppem=200)
    strike.glyphs["V"] = Glyph(glyphName="V", graphicType="png ", imageData=picture.getvalue())
    font["sbix"] = newTable("sbix")
    font["sbix"].strikes = {200: strike}
    return font


def pixels() -> TTFont:
    """Its em is 8 pixels."""
    advances = {letter: 125 * (4 + index % 2) for index, letter in enumerate("ABCDEFGHIJKL")}
    glyphs = {letter: (letter, advance) for letter, advance in advances.items()}
    return build("Pixels", glyphs, grid=125).font


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    collection = TTCollection()
    collection.fonts = [latin(), scripts()]
    files = {
        "boxes.ttf": latin(),
        "boxes.otf": latin(is_cff=True),
        "boxes.woff": packed("woff"),
        "boxes.woff2": packed("woff2"),
        "scripts.ttf": scripts(),
        "both.ttc": collection,
        "old.ttf": old(),
        "variable.ttf": variable(),
        "colored.ttf": colored(),
        "pixels.ttf": pixels(),
    }
    for name, font in files.items():
        font.save(FOLDER / name)


if __name__ == "__main__":
    main()
