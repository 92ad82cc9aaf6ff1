"""Compares subsets with their sources. scripts/check-fonts runs it.

Usage: python3 compare_subsets.py IMPORTER
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.ttLib import TTFont

LATIN = "AVATAR Wave. To office, fjord => 1/2 != Tiê\u0301ng Vie\u0323\u0302t cafe\u0301 Ångström"
ARABIC = "بِسْمِ اللَّهِ لا إله، مرحبا (بالعالم) ١٢٣"
CHINESE = "".join(map(chr, range(0x4E00, 0x9FA0, 7)))
CASES = [
    ("DejaVuSans.ttf", LATIN),
    ("DejaVuSans.ttf", ARABIC),
    ("Cantarell-Regular.otf", LATIN),
    ("Inter.var.ttf", LATIN),
    ("FiraCode-Regular.woff2", LATIN),
    ("FiraCode-Regular.woff", LATIN),
    ("Amiri-Regular.ttf", ARABIC),
    ("NotoNastaliqUrdu-Regular.ttf", "اردو ہے جس کا نام ہمیں جانتے ہیں"),
    ("NotoSansDevanagari-Regular.ttf", "क्षत्रिय हिन्दी र्कि द्ध्र्य ज़िंदगी \u0958 ि"),
    ("NotoSansBengali-Regular.ttf", "কোন কৌতুক স্ত্রী য\u09bc"),
    ("NotoSansTamil-Regular.ttf", "கொடு கௌரவம் ஸ்ரீ"),
    ("NotoSansKhmer-Regular.ttf", "សួស្តី ជើង ខ្ញុំ កៅ"),
    ("NotoSansThai-Regular.ttf", "น้ำ ที่ ปู่ ญู"),
    ("NotoSansHebrew-Regular.ttf", "שָׁלוֹם בְּרֵאשִׁית"),
    (
        "NotoSansCJK-Regular.ttc",
        "こんにちは、世界。\u304b\u3099 한국어 \u1112\u1161\u11ab 葛\U000e0100",
    ),
    ("NotoSansCJK-Regular.ttc", CHINESE),
    ("NotoColorEmoji.ttf", "😀👍🏽👩\u200d👩\u200d👧🇩🇪❤\ufe0f"),
    ("fontawesome-webfont.woff2", "\uf004\uf005"),
    ("terminus-normal.otb", "Hello"),
    ("unifont.otf", "Hello 世界"),
]


def timed(folder: Path, *command: str | Path) -> tuple[str, float]:
    """A command's output, and its milliseconds of CPU time."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run(command, cwd=folder, check=False, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if output.returncode != 0:
        sys.exit(f"{command} failed: {output.stderr}")
    return output.stdout, 1000 * (sum(after[:2]) - sum(before[:2]))


def drawn(folder: Path, file: str) -> list[dict[str, Any]]:
    """Each glyph of the text with its place, and with its outline in place of its number."""
    font = TTFont(folder / file, fontNumber=0, lazy=True)
    tables = font.reader.tables
    has_outlines = any(tag in tables and tables[tag].length for tag in ["CFF ", "CFF2", "glyf"])
    outlines = font.getGlyphSet() if has_outlines else {}
    glyphs = []
    for weight in [400, 800]:
        options = ["--output-format=json", "--no-glyph-names", f"--variations=wght={weight}"]
        shape = ["hb-shape", *options, "--show-extents", "--text-file=assets-src/text.txt", file]
        glyphs += json.loads(timed(folder, *shape)[0])
    for glyph in glyphs:
        pen, name = DecomposingRecordingPen(outlines), font.getGlyphName(glyph["g"])
        if name in outlines:
            outlines[name].draw(pen)
        glyph["g"] = pen.value
    return glyphs


def names(folder: Path, file: str) -> set[tuple[int, bytes]]:
    records = TTFont(folder / file, fontNumber=0, lazy=True)["name"].names
    return {(record.nameID, record.string) for record in records}


def compare(importer: str, source: Path, text: str, folder: Path) -> bool:
    (folder / "assets-src").mkdir()
    shutil.copy(source, folder / "assets-src" / "font.ttf")
    (folder / "assets-src" / "text.txt").write_text(text, encoding="utf-8")
    rule = "match = 'font.ttf'\nfont.face = 0"
    pipeline = f"[platforms.desktop]\n[[rules]]\n{rule}\nfont.text = 'text.txt'"
    (folder / "pipeline.toml").write_text(pipeline)
    report, our_time = timed(folder, importer, "cook", "--json")
    codes = {diagnostic["code"] for diagnostic in json.loads(report)["diagnostics"]}
    timed(folder, importer, "export", "font.ttf", "-o", "ours.ttf")

    # HarfBuzz reads no WOFF, so fontTools unpacks that.
    whole = "assets-src/font.ttf"
    if source.suffix.startswith(".woff"):
        font, whole = TTFont(source), "whole.ttf"
        font.flavor = None
        font.save(folder / whole)
    same = ["--layout-features=*", "--name-IDs=*", "--glyph-names", "--notdef-outline"]
    subset = [
        "hb-subset",
        *same,
        "--text-file=assets-src/text.txt",
        "--output-file=theirs.ttf",
        whole,
    ]
    # hb-subset fails on a font that has only bitmaps.
    has_peer = source.suffix != ".otb"
    their_time = timed(folder, *subset)[1] if has_peer else 0.0
    (folder / "theirs.ttf").touch()

    is_same = drawn(folder, whole) == drawn(folder, "ours.ttf")
    is_same &= names(folder, whole) == names(folder, "ours.ttf")
    is_same &= codes <= {"font-missing-character"}
    sizes = [(folder / file).stat().st_size / 1000 for file in [whole, "ours.ttf", "theirs.ttf"]]
    print(
        f"{source.name:32} {len(set(text)):5} {sizes[0]:8.0f} {sizes[1]:7.1f} {sizes[2]:7.1f}",
        f"{our_time:6.0f} {their_time:6.0f}  {'same' if is_same else 'DIFFERS'}",
    )
    return is_same


def main() -> None:
    installed = {path.name: path for path in Path("/usr/share").glob("fonts*/**/*")}
    cases = [(installed[name], text) for name, text in CASES]
    if corpus := os.environ.get("LODESTONE_CORPUS"):
        cases += [(path, LATIN) for path in sorted(Path(corpus).glob("game/fonts/*.?tf"))]
    print("Font; characters; kB of the source, ours and hb-subset's; ms of a cook and of hb-subset")
    results = []
    for source, text in cases:
        with tempfile.TemporaryDirectory() as folder:
            results.append(compare(sys.argv[1], source, text, Path(folder)))
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
