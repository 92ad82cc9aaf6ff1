// Every GLB of every platform, and what `importer export` writes, under the Khronos validator.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { test } from "node:test";
import { decompressed, isCompressed, readGlb } from "./glb.js";
import { glbFiles, HAS_CORPUS, PLATFORMS, PROJECT, setting } from "./project.js";

const { validateBytes } = createRequire(import.meta.url)("gltf-validator");

/**
 * The validator's errors, as lines.
 * @param {string} file
 */
async function errors(file) {
  const glb = readGlb(file);
  /** @param {string} uri */
  const read = async (uri) => fs.readFileSync(path.join(file, "..", decodeURIComponent(uri)));
  const lines = [];
  for (const bytes of isCompressed(glb) ? [glb.bytes, decompressed(glb)] : [glb.bytes]) {
    const options = { externalResourceFunction: read, maxIssues: 0 };
    const { issues } = await validateBytes(new Uint8Array(bytes), options);
    for (const { severity, code, pointer, message } of issues.messages) {
      if (severity === 0) lines.push(`${file}: ${code} at ${pointer}: ${message}`);
    }
  }
  return lines.slice(0, 3);
}

for (const platform of PLATFORMS) {
  test(`the files of "${platform}" are valid`, async (t) => {
    const [files, found] = [glbFiles(platform), /** @type {string[]} */ ([])];
    for (const file of files.values()) found.push(...(await errors(file)));
    t.diagnostic(`${files.size} files`);
    assert.deepEqual(found, []);
  });
}

test("exported models and scenes are valid", async () => {
  const names = ["sample/miner.glb", "yard.scene.toml"];
  if (HAS_CORPUS) names.push("corpus/game/characters/Knight.glb");
  const file = path.join(PROJECT, "exported.glb");
  for (const name of names) {
    const args = ["export", name, "--platform", "default", "-o", file];
    execFileSync(setting("IMPORTER"), args, { cwd: PROJECT, stdio: "pipe" });
    assert.deepEqual(await errors(file), []);
  }
});
