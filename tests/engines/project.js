// The project that scripts/check-engines has cooked.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";

/** @param {string} name */
export const setting = (name) => process.env[name] ?? assert.fail(`${name} is not set`);

export const PROJECT = setting("PROJECT");
export const PLATFORMS = fs.readdirSync(path.join(PROJECT, "assets-built"));
export const HAS_CORPUS = fs.existsSync(path.join(PROJECT, "assets-src/corpus"));

/** @param {string} name */
export const source = (name) => path.join(PROJECT, "assets-src", name);

/**
 * The path of each GLB of a platform, by its asset's name.
 * @param {string} platform
 * @returns {Map<string, string>}
 */
export function glbFiles(platform) {
  const folder = path.join(PROJECT, "assets-built", platform);
  const { assets } = JSON.parse(fs.readFileSync(path.join(folder, "manifest.json"), "utf8"));
  const all = Object.entries(assets).filter(([, { file }]) => file?.endsWith(".glb"));
  assert.ok(all.length > 0, `${platform} has no GLB`);
  return new Map(all.map(([name, { file }]) => [name, path.join(folder, file)]));
}

/**
 * @param {string} platform
 * @param {string} name
 */
export const glbFile = (platform, name) =>
  glbFiles(platform).get(name) ?? assert.fail(`${platform} lacks ${name}`);
