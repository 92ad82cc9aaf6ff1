#!/usr/bin/env python3
"""Synthesizes the sample's music and footsteps into assets-src/sounds. Needs NumPy and ffmpeg."""

import math
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).resolve().parents[2] / "assets-src" / "sounds"

Signal = NDArray[np.float64]

# The music is soft, and has nothing that a low rate would lose.
MUSIC_RATE = 16_000
STEP_RATE = 32_000
BEAT_SECONDS = 0.8

# Eight bars of three beats, in MIDI's note numbers: Am, F, C, G, Am, F, Dm and Em.
CHORDS = [(45, 52, 60), (41, 48, 57), (48, 55, 64), (43, 50, 59)]
CHORDS += [(45, 52, 60), (41, 48, 57), (38, 45, 53), (40, 47, 55)]
# Each note's beat and pitch.
TUNE = [(0, 76), (1.5, 72), (2, 74), (3, 72), (4, 69), (6, 67), (7, 72), (8, 76), (9, 74)]
TUNE += [(12, 76), (13, 79), (14, 81), (15, 77), (16.5, 76), (17, 72), (18, 74), (20, 69), (21, 71)]


def times(seconds: float, rate: int) -> Signal:
    return np.arange(round(seconds * rate), dtype=np.float64) / rate


def note(pitch: int, partials: dict[int, float], attack: float, decay: float) -> Signal:
    """Sines at multiples of the pitch, of which the higher die away sooner."""
    t = times(8, MUSIC_RATE)
    angle = math.tau * 440 * 2 ** ((pitch - 69) / 12) * t
    tone = np.zeros_like(t)
    for multiple, level in partials.items():
        tone += level * np.sin(multiple * angle) * np.exp(-t * multiple / decay)
    tone *= (1 - np.exp(-t / attack)) * (1 - t / 8)
    return tone


def music() -> Signal:
    """A music box over a harp. What rings on after the end is added to the start, so it loops."""
    frames = round(3 * len(CHORDS) * BEAT_SECONDS * MUSIC_RATE)
    mix = np.zeros((frames, 2))

    def play(beat: float, tone: Signal, pan: float) -> None:
        start = round(beat * BEAT_SECONDS * MUSIC_RATE)
        mix[(start + np.arange(len(tone))) % frames] += np.outer(tone, [1 - pan, 1 + pan])

    for bar, chord in enumerate(CHORDS):
        for beat, pitch in enumerate(chord):
            harp = note(pitch, {1: 0.5, 2: 0.25, 3: 0.08}, 0.02, 1.6)
            play(3 * bar + beat, harp, 0.2 * (beat - 1))
    for start, pitch in TUNE:
        bell = note(pitch, {1: 0.55, 2: 0.06, 4: 0.05}, 0.004, 0.8)
        # The cave answers from each side in turn.
        for echo, (level, pan) in enumerate([(1, 0), (0.22, -0.7), (0.07, 0.7)]):
            play(start + echo / 2, level * bell, pan)
    return mix * (0.25 / float(np.abs(mix).max()))


def footstep(seed: int) -> Signal:
    """The thud of a heel, and grit under the heel and then under the toe."""
    dice, t = np.random.default_rng(seed), times(0.25, STEP_RATE)
    thud = np.sin(math.tau * dice.uniform(75, 95) * t) * np.exp(-t / 0.028)
    hertz = np.fft.rfftfreq(len(t), 1 / STEP_RATE)
    band = hertz / (hertz + 300) / (1 + (hertz / dice.uniform(1100, 1600)) ** 2)
    grit = np.fft.irfft(np.fft.rfft(dice.standard_normal(len(t))) * band)
    toe = np.maximum(t - dice.uniform(0.06, 0.08), 0) / 0.012
    step = thud + 1.6 * grit * (np.exp(-t / 0.02) + toe * np.exp(-toe))
    step *= (1 - np.exp(-t / 0.002)) * (1 - t / 0.25)
    return np.reshape(step * (0.3 / float(np.abs(step).max())), (-1, 1))


def save(name: str, frames: Signal, rate: int, *options: str) -> None:
    source = ["-f", "f64le", "-ar", str(rate), "-ac", str(frames.shape[1]), "-i", "-"]
    result = ["-sample_fmt", "s16", "-bitexact", *options, "-y", str(FOLDER / name)]
    subprocess.run(["ffmpeg", "-v", "error", *source, *result], input=frames.tobytes(), check=True)


if __name__ == "__main__":
    save("music.flac", music(), MUSIC_RATE, "-metadata", "LOOPSTART=0", "-compression_level", "8")
    for number in (1, 2, 3):
        save(f"step-{number}.wav", footstep(number), STEP_RATE)
