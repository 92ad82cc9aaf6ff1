"""Holds cooked sounds against ffmpeg. `scripts/check-sounds` runs it.

Usage: against_ffmpeg.py IMPORTER [FOLDER...]
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Frames = NDArray[np.float64]

FRAMES = 50_003
SUFFIXES = {".wav", ".ogg", ".oga", ".opus", ".flac", ".mp3"}
FFMPEG = "ffmpeg -v error"
PCM_CODECS = ["u8", "s16le", "s24le", "s32le", "s64le", "f32le", "f64le", "alaw", "mulaw"]
COVER = "-i ../cover.png -map 0 -map 1"

# Each file, and the command that makes it as `$0`, or else ffmpeg's options for the stereo 2.wav.
SOURCES = {
    **{f"{codec}.wav": f"-c:a pcm_{codec}" for codec in PCM_CODECS},
    "ima.wav": "-c:a adpcm_ima_wav",
    "microsoft.wav": "-c:a adpcm_ms",
    "microsoft-mono.wav": "-ac 1 -c:a adpcm_ms",
    "rf64.wav": "-rf64 always",
    "broadcast.wav": "-write_bext 1 -metadata title=odd",
    "mp3.wav": "-c:a libmp3lame",
    "ogg-inside.wav": "-f ogg",
    "wav-inside.mp3": "-f wav",
    "piped.wav": f"{FFMPEG} -i ../2.wav -f wav - | cat >$0",
    "piped.flac": f"{FFMPEG} -i ../2.wav -f flac - | cat >$0",
    "piped.mp3": f"{FFMPEG} -i ../2.wav -f mp3 - | cat >$0",
    "sox-24.wav": "sox ../2.wav -b 24 $0",
    "sox-odd.wav": "sox ../1.wav -b 8 $0",
    "sox.ogg": "sox ../2.wav $0",
    "low.ogg": "oggenc -Q -q -1 ../2.wav -o $0",
    "high.ogg": "oggenc -Q -q 10 ../2.wav -o $0",
    "managed.ogg": "oggenc -Q --managed -b 96 ../2.wav -o $0",
    "8k.ogg": "-ar 8000 -ac 1",
    "96k.ogg": "-ar 96000",
    "native.ogg": "-c:a vorbis -strict experimental",
    "cover.ogg": COVER,
    "opus.ogg": "-c:a libopus",
    "speech.opus": "-ac 1 -b:a 12k -application voip",
    "flac.ogg": "-c:a flac",
    "24.flac": "-sample_fmt s32",
    "8.flac": "sox ../2.wav -b 8 $0",
    "best.flac": "flac -s -8 --picture ../cover.png ../2.wav -o $0",
    "xiph.oga": "flac -s --ogg ../2.wav -o $0",
    "cover.mp3": f"{COVER} -c:v copy -write_id3v1 1",
    "vbr.mp3": "lame --quiet -V2 ../2.wav $0",
    "bare.mp3": "lame --quiet -t ../2.wav $0",
    "checked.mp3": "lame --quiet -p ../2.wav $0",
    "mpeg-2.mp3": "-ar 22050 -b:a 32k",
    "mpeg-2.5.mp3": "-ar 8000 -ac 1",
    "layer-2.mp3": "-f mp2",
    **{
        f"{count}-channels.{kind}": f"{FFMPEG} -i ../{count}.wav $0"
        for count in (1, 3, 4, 6, 8)
        for kind in ("wav", "flac", "ogg", "opus")
    },
}

# Each platform's `sound` table, what makes ffmpeg do the same, and the least SNR in dB.
PLATFORMS = {
    "pcm": ('codec = "pcm"', "", 70),
    "stereo": ('codec = "pcm", channels = 2', "-ac 2 -rematrix_maxval 1", 70),
    "resampled": ('codec = "pcm", sample_rate = 32000', "-af aresample=32000:resampler=soxr", 30),
    "default": ("", "", 15),
    "files": ("", "", 15),
}
# Where ffmpeg's own decoders differ from the reference libraries, it is told to use those.
DECODERS = {"speech.opus": "libopus", "8-channels.opus": "libopus", "native.ogg": "libvorbis"}


def run(command: str, *arguments: str | Path) -> bytes:
    shell = ["bash", "-o", "pipefail", "-c", command, *map(str, arguments)]
    return subprocess.run(shell, check=True, stdout=subprocess.PIPE).stdout


def decoded(file: Path, channels: int, options: str = "") -> Frames:
    decoder = "".join(f"-c:a {to}" for name, to in DECODERS.items() if file.name.startswith(name))
    samples = run(f'{FFMPEG} {decoder} -i "$0" -vn {options} -f f64le -', file)
    return np.frombuffer(samples).reshape(-1, channels).clip(-1, 32767 / 32768)


def snr(reference: Frames, other: Frames) -> float:
    """Of the worst channel, in dB. An error of under one 16-bit step does not count."""
    error = (np.abs(reference - other) - 1 / 32768).clip(0)
    ratios = ((reference**2).sum(axis=0) + 1e-9) / ((error**2).sum(axis=0) + 1e-20)
    return float(10 * np.log10(ratios.min()))


def channels_of(vorbis_file: Path) -> int:
    return vorbis_file.read_bytes().partition(b"\x01vorbis")[2][4]


def loudness(file: Path) -> float:
    log = run('ffmpeg -nostats -i "$0" -af ebur128 -f null - 2>&1', file).decode()
    return float(re.findall(r"I: +(\S+) LUFS", log)[-1])


def make_sources() -> None:
    """Each channel has its own notes, whose sharp starts make the encoders change their blocks."""
    t = np.arange(FRAMES) / 44100
    notes = [np.sin(2 * np.pi * (60 + 170 * c + 9 * t) * t) for c in (1, 2, 3, 0, 4, 5, 6, 7)]
    notes = [0.6 * note * np.exp(-9 * ((t + 0.03 * c) % 0.4)) for c, note in enumerate(notes)]
    fade = np.minimum(1, 100 * np.minimum(t, t[-1] - t))
    for count in (1, 2, 3, 4, 6, 8):
        np.stack([note * fade for note in notes[:count]], axis=1).tofile("raw")
        layout = {3: "3.0", 4: "quad"}.get(count, f"{count}c")
        run(f"{FFMPEG} -f f64le -ar 44100 -channel_layout {layout} -i raw {count}.wav")
    run(f"{FFMPEG} -f lavfi -i testsrc=s=320x240 -frames 1 cover.png")
    for name, command in SOURCES.items():
        whole = command if "$0" in command else f"{FFMPEG} -i ../2.wav {command} $0"
        run(f"cd assets-src && {whole}", name)


def check(importer: str, platform: str, source: Path) -> str | None:
    """What is wrong with one cooked sound, if anything."""
    name = source.relative_to("assets-src").as_posix()
    _, options, least = PLATFORMS[platform]
    if platform == "files":
        listed = json.loads(Path("assets-built/files/manifest.json").read_bytes())["assets"][name]
        cooked, facts = Path("assets-built/files", listed["file"]), listed["details"]
    else:
        asset, cooked = f'"$1" --platform {platform}', Path("export.wav")
        facts = json.loads(run(f'"$0" inspect {asset} --json', importer, name))
        run(f'"$0" export {asset} -o export.wav 2>&1', importer, name)
    if platform == "stereo" and source.name.startswith("1-"):
        options = "-af 'pan=stereo|c0=c0|c1=c0'"
    ours, theirs = decoded(cooked, facts["channels"]), decoded(source, facts["channels"], options)

    # ffmpeg 5 loses the end of a Vorbis file that has one page of sound, so there libvorbis counts.
    is_vorbis = b"\x01vorbis" in source.read_bytes()[:64] and platform != "resampled"
    length = len(theirs)
    if is_vorbis:
        length = len(run('oggdec -Q -R -o - "$0"', source)) // (2 * channels_of(source))
    # Resamplers round the length differently.
    if len(ours) != facts["frames"] or abs(len(ours) - length) > (platform == "resampled"):
        return f"{len(ours)} samples, stated as {facts['frames']}, and not {length}"
    shared = min(len(ours), len(theirs))
    found = snr(theirs[:shared], ours[:shared]) if shared else 200
    is_kept = facts["codec"] != "pcm" and source.read_bytes()[:4] not in (b"RIFF", b"RF64", b"fLaC")
    if is_kept and b"FLAC" not in source.read_bytes()[:64]:
        least = 70
    return f"{found:.1f} dB from ffmpeg's samples, not {least}" if found < least else None


def main() -> None:
    importer, *folders = sys.argv[1:]
    Path("assets-src").mkdir()
    make_sources()
    for number, folder in enumerate(folders):
        shutil.copytree(folder, f"assets-src/{number}")
    tables = {name: table for name, (table, _, _) in PLATFORMS.items()}
    tables["loud"] = 'codec = "pcm", loudness = -30'
    pipeline = "".join(f"[platforms.{name}]\nsound = {{ {t} }}\n" for name, t in tables.items())
    pipeline = pipeline.replace("[platforms.files]\n", '[platforms.files]\nlayout = "files"\n')
    Path("pipeline.toml").write_text(pipeline)
    run('"$0" cook --deny-warnings', importer)

    sources = sorted(path for path in Path("assets-src").rglob("*") if path.suffix in SUFFIXES)
    results = {
        f"{source} on {platform}": check(importer, platform, source)
        for source in sources
        for platform in PLATFORMS
        if platform in ("pcm", "default", "files") or "channels" in source.name
    }
    for name in ("s16le.wav", "8k.ogg", "96k.ogg", "6-channels.flac"):
        run('"$0" export "$1" --platform loud -o export.wav 2>&1', importer, name)
        found = loudness(Path("export.wav"))
        results[f"{name} at -30 LUFS"] = f"it has {found}" if abs(found + 30) > 0.15 else None

    faults = [f"{what}: {fault}" for what, fault in results.items() if fault]
    print(*faults, f"{len(results) - len(faults)} passed, {len(faults)} failed", sep="\n")
    sys.exit(bool(faults))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
