// Cooked files in two versions of Blender. Only the full check runs this.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { drawnTriangles, readGlb } from "./glb.js";
import { glbFile, PROJECT, setting } from "./project.js";

const SCRIPT = fileURLToPath(new URL("../../scripts/engines/count_in_blender.py", import.meta.url));
const NAMES = [
  "sample/miner.glb",
  "sample/props/barrel.fbx",
  "yard.scene.toml",
  "corpus/fbx/maya_kenney_character_7700_binary.fbx",
  "corpus/fbx/maya_lod_group_7500_binary.fbx",
  "corpus/gltf/Fox.glb",
  "corpus/gltf/MorphStressTest.glb",
  "corpus/gltf/ToyCar-Meshopt.glb",
];
const HEADLESS = ["--background", "--factory-startup", "--python-exit-code", "1"];

/**
 * @param {string} title
 * @param {string[]} command
 * @param {string} platform
 */
function imports(title, [program, ...args], platform) {
  test(`${title} imports "${platform}" with its triangles, images and clips`, () => {
    const [files, output] = [
      NAMES.map((name) => glbFile(platform, name)),
      `${PROJECT}/counts.json`,
    ];
    // Debian's Blender takes its modules from the first Python on the path.
    const env = { ...process.env, PATH: `/usr/bin${path.delimiter}${process.env.PATH}` };
    execFileSync(program, [...args, "--", output, ...files], { env, stdio: "pipe" });
    const expected = files.map(readGlb).map((glb) => ({
      triangles: drawnTriangles(glb),
      images: glb.json.images?.length ?? 0,
      is_animated: "animations" in glb.json,
    }));
    assert.deepEqual(JSON.parse(fs.readFileSync(output, "utf8")), expected);
  });
}

imports("Debian's Blender", ["blender", ...HEADLESS, "--python", SCRIPT], "blender");
imports("Blender 5", [setting("BPY"), SCRIPT], "blender");
