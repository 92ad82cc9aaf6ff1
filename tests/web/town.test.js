// A mesh world in the browser, through the program in town/.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { host, newPage, PATIENCE, setting } from "./visit.js";

const TILES = 32;

/**
 * A square of 2 m that faces up, as an OBJ file of `cuts` × `cuts` quads.
 * @param {number} cuts
 */
function square(cuts) {
  const lines = ["vn 0 1 0"];
  for (let z = 0; z <= cuts; z++) {
    for (let x = 0; x <= cuts; x++) {
      lines.push(`v ${(2 * x) / cuts - 1} 0 ${(2 * z) / cuts - 1}`);
      // Vertices are numbered from 1, so this is the one before.
      const at = z * (cuts + 1) + x;
      const corners = [at - cuts - 1, at, at + 1, at - cuts];
      if (x > 0 && z > 0) lines.push(`f ${corners.map((corner) => `${corner}//1`).join(" ")}`);
    }
  }
  return lines.join("\n");
}

/**
 * Serves a row of tiles, one to each cell of 16 m, and opens it in a new page.
 * @param {import("node:test").TestContext} t
 */
async function openTown(t) {
  const site = await host(t);
  site.project = fs.mkdtempSync(path.join(os.tmpdir(), "town"));
  t.after(() => fs.rmSync(site.project, { recursive: true }));
  /** @type {(name: string, text: string) => void} */
  const write = (name, text) => fs.writeFileSync(path.join(site.project, name), text);
  /** @param {number} z How far the tiles lie to one side of the camera's path. */
  const cook = (z) => {
    const tile = (/** @type {number} */ nth) =>
      `[[objects]]\nmodel = "tile.obj"\nposition = [${16 * nth + 8}, 1, ${z}]\n`;
    const tiles = Array.from({ length: TILES }, (_, nth) => tile(nth)).join("");
    write("assets-src/town.scene.toml", `stream = { cell = 16, distance = 32 }\n${tiles}`);
    execFileSync(setting("IMPORTER"), ["cook"], { cwd: site.project, stdio: "pipe" });
  };
  fs.mkdirSync(path.join(site.project, "assets-src"));
  // With LODs, only the coarsest would be loaded of a mesh that is not drawn.
  const rule = '[[rules]]\nmatch = "large.obj"\nmesh = { lods = [] }\n';
  write("pipeline.toml", `[platforms.desktop]\ntextures = "bc"\n${rule}`);
  write("assets-src/tile.obj", square(1));
  write("assets-src/large.obj", square(100));
  cook(0);

  const { page, faults } = await newPage(t);
  await page.goto(`${site.url}bare.html`);
  const driver = await page.evaluateHandle(async () => {
    const { default: init, Town } = await import("./town.js");
    await init();
    const town = await Town.start();
    /**
     * Waits for all that is wanted at `x`, and counts the pixels that are lit.
     * @param {number} x
     */
    const look = async (x) => {
      for (let round = 0; round < 2; round++) {
        do await new Promise((resolve) => setTimeout(resolve, 10));
        while (!town.update(x));
        await town.screenshot(32);
      }
      /** @type {Uint8Array} */
      const pixels = await town.screenshot(32);
      const lit = pixels.filter((level, at) => at % 4 === 1 && level > 50).length;
      return { lit, props: town.props(), proxies: town.proxies(), errors: town.errors() };
    };
    return { town, look };
  });
  const look = (/** @type {number} */ x) => driver.evaluate(({ look }, x) => look(x), x);
  return { page, faults, driver, cook, look };
}

test("a mesh world streams as the camera moves, and follows a new cook", PATIENCE, async (t) => {
  const { faults, cook, look } = await openTown(t);
  const first = await look(8);
  assert.ok(first.lit > 100 && first.props < TILES / 2 && first.proxies > 0, JSON.stringify(first));
  const lastTile = 16 * TILES - 8;
  const last = await look(lastTile);
  assert.equal(last.lit, first.lit);
  assert.ok(last.props > 0 && last.props < TILES / 2);

  cook(6);
  while ((await look(lastTile)).lit > 0);
  assert.deepEqual([(await look(8)).errors, faults], [[], []]);
});

test("a mesh that the GPU has no room for fails alone", PATIENCE, async (t) => {
  const { page, faults, driver, look } = await openTown(t);
  const before = await look(8);
  await page.evaluate(() => {
    const create = GPUDevice.prototype.createBuffer;
    GPUDevice.prototype.createBuffer = function (descriptor) {
      const isSpoiled = descriptor.label === "meshes";
      return create.call(this, isSpoiled ? { ...descriptor, size: 2 ** 40 } : descriptor);
    };
  });
  await driver.evaluate(({ town }) => town.load("large.obj"));
  const after = await look(8);
  assert.match(after.errors.join(), /large\.obj.*the GPU device refused it/s);
  assert.ok(before.lit > 100);
  assert.deepEqual([after.lit, faults], [before.lit, []]);
});
