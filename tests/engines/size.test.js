// Compressed geometry beside gltfpack's.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { geometryBytes, readGlb } from "./glb.js";
import { glbFile, HAS_CORPUS, PROJECT, source } from "./project.js";

const GLTFPACK = fileURLToPath(new URL("node_modules/gltfpack/cli.js", import.meta.url));

const SAMPLE = ["miner.glb", "props/cart.gltf", "props/lodestone.glb"];
const CORPUS = [
  "game/characters/Knight.glb",
  "game/glass/ClearCoatTest.glb",
  "game/glass/TransmissionTest.glb",
  "game/kit/chest.glb",
  "game/kit/wall_doorway.glb",
  "game/levels/living_room.glb",
  "game/levels/zdm2.glb",
  "gltf/Fox.glb",
  "gltf/GlamVelvetSofa/GlamVelvetSofa.gltf",
  "gltf/MorphStressTest.glb",
  "gltf/NormalTangentMirrorTest.glb",
  "gltf/ToyCar-Meshopt.glb",
  "gltf/WaterBottle/WaterBottle.gltf",
];
const models = SAMPLE.map((name) => `sample/${name}`);
if (HAS_CORPUS) models.push(...CORPUS.map((name) => `corpus/${name}`));

for (const name of models) {
  test(`the geometry of ${name} is within 1.1 times gltfpack's`, (t) => {
    const ours = readGlb(glbFile("smallest", name));
    // The cook makes the tangents that a normal map lacks, so gltfpack is asked for them too.
    const hasTangents = JSON.stringify(ours.json.meshes).includes("TANGENT");
    const output = path.join(PROJECT, "gltfpack.glb");
    const flags = ["-cc", "-tr", ...(hasTangents ? ["-gt"] : [])];
    execFileSync("node", [GLTFPACK, ...flags, "-i", source(name), "-o", output], { stdio: "pipe" });

    const [bytes, peer] = [geometryBytes(ours), geometryBytes(readGlb(output))];
    const withLods = geometryBytes(readGlb(glbFile("meshopt", name)));
    const ratio = (bytes / peer).toFixed(2);
    t.diagnostic(`${name}: ${bytes} B, gltfpack ${peer} B (${ratio}), with LODs ${withLods} B`);
    assert.ok(bytes <= 1.1 * peer, `${ratio} times`);
  });
}
