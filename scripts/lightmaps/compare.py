"""Bakes each level, and compares its pictures and its speed with those of Cycles."""

import argparse
import hashlib
import json
import math
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import reference
import rival
from levels import GREY, KNOWN_MISSES, LEVELS, Level
from reference import Floats

# The mean difference that lit pixels may have, in levels of 255.
TOLERANCE = 4
# A pixel is lit if Cycles has a channel above this level.
LIT = 8
SCENE = "level.scene.toml"


def to_levels(light: Floats, level: Level) -> Floats:
    linear = np.clip(light * level.exposure, 0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(255 * encoded, np.float32)


def converged(level: Level, options: argparse.Namespace) -> Floats:
    """Cycles' views side by side. They take minutes, so they are kept."""
    key = repr((level.pieces, level.views, level.sky, level.sun, level.lamps, options.samples))
    key += "matte" * level.is_matte
    file = options.references / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
    if not file.exists():
        reference.build(level, options.corpus)
        views = [reference.render(view, options.samples, denoise=True) for view in level.views]
        file.parent.mkdir(parents=True, exist_ok=True)
        np.save(file, np.hstack(views))
    return to_levels(np.load(file), level)


def run(project: Path, *command: str | Path) -> str:
    return subprocess.run(
        command, cwd=project, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def cook(level: Level, project: Path, options: argparse.Namespace) -> float:
    """Makes and cooks a project. Returns the seconds of CPU time that the scene took."""
    shutil.rmtree(project, ignore_errors=True)
    sources = project / "assets-src"
    for model in {piece.model for piece in level.pieces}:
        (sources / model).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(options.corpus / model, sources / model)
    (sources / "grey.material.toml").write_text(f"color = {[GREY] * 3}\nroughness = 1\n")
    (project / "pipeline.toml").write_text(level.pipeline_file())
    run(project, options.importer, "cook")
    (sources / SCENE).write_text(level.scene_file())
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(project, options.importer, "cook")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def draw(level: Level, project: Path, viewer: Path) -> Floats:
    views = []
    for view in level.views:
        camera, size = ",".join(map(str, view)), "x".join(map(str, reference.SIZE))
        flags = [f"--camera={camera}", f"--size={size}", "--tonemap=none", "--screenshot=view.png"]
        run(project, viewer, SCENE, *flags)
        views.append(255 * reference.read(project / "view.png"))
    return np.hstack(views)


def compare(name: str, options: argparse.Namespace) -> bool:
    level, project = (LEVELS | KNOWN_MISSES)[name], options.output / name
    expected = converged(level, options)
    is_lit = expected.max(axis=2) > LIT
    seconds = cook(level, project, options)
    found = draw(level, project, options.viewer)
    difference = found - expected
    rows = [expected, found, np.clip(128 + 4 * difference, 0, 255)]
    reference.write(options.output / f"{name}.png", np.vstack(rows).repeat(2, 0).repeat(2, 1))

    error = float(np.abs(difference)[is_lit].mean())
    inspected = json.loads(run(project, options.importer, "inspect", SCENE, "--json"))
    texels = inspected["bake"]["texels"]
    line = f"{name}: {error:.2f} levels off, {difference[is_lit].mean():+.2f} in the mean"
    line += f"; {texels} texels in {seconds:.2f} s of CPU time"
    is_good = error <= TOLERANCE
    if options.speed:
        # Each baker's error is measured against what it converges to on its own texels.
        run(project, options.importer, "cook", "--quality=best")
        own = float(np.abs(found - draw(level, project, options.viewer))[is_lit].mean())
        reference.build(level, options.corpus)
        samples, bakes = rival.two_bakes(texels, seconds, level.views)
        first, second = (to_levels(np.hstack(views), level) for views in bakes)
        noise = float(np.abs(first - second)[is_lit].mean()) / math.sqrt(2)
        line += f", {own:.2f} levels from `best`"
        line += f"; in that time Cycles takes {samples} samples, with {noise:.2f} levels of noise"
        is_good &= own <= noise
    print(line if is_good else f"{line}: MISSED", file=sys.stderr)
    return is_good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for path in ("corpus", "importer", "viewer", "references", "output"):
        parser.add_argument(f"--{path}", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--samples", type=int, default=256, help="for each pixel of a reference")
    parser.add_argument("--speed", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("levels", nargs="*", default=list(LEVELS))
    options = parser.parse_args()
    results = [compare(name, options) for name in options.levels]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
