// Cooked files beside their sources, in three.js in headless Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { listen, reply, send } from "../../scripts/web/server.mjs";
import { glbFile, HAS_CORPUS, PROJECT, setting } from "./project.js";

/** @typedef {import("./stage.js").Actor} Actor */

const HERE = fileURLToPath(new URL(".", import.meta.url));
const PLATFORMS = ["default", "meshopt", "quantized", "lossless"];
const IMPORTS = { three: "/three/build/three.module.js", "three/addons/": "/three/examples/jsm/" };
const PAGE = `<link rel="icon" href="data:,">
<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>`;

const { server, url } = await listen(({ url = "/" }, response) => {
  if (url === "/") return response.writeHead(200, { "Content-Type": "text/html" }).end(PAGE);
  const root = url.startsWith("/assets-") ? PROJECT : HERE;
  send(response, reply(root, url.replace(/^\/three\//, "/node_modules/three/")));
}, 0);
const browser = await chromium.launch({
  executablePath: setting("CHROMIUM"),
  args: ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"],
});
after(() => browser.close().then(() => server.close()));
const page = await browser.newPage();
/** three.js only logs a texture that it cannot load. @type {string[]} */
const errors = [];
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
await page.goto(url);

/**
 * @param {string} name
 * @param {{ clip?: string, time?: number, side?: number }} [moment]
 * @param {Actor[]} [source] What it should look like, if that is not its own source.
 */
function matches(name, moment = {}, source = [{ url: `/assets-src/${name}`, ...moment }]) {
  test(`${name} looks like its source`, { timeout: 600_000 }, async (t) => {
    const cooked = PLATFORMS.map((platform) => {
      return { url: `/${path.relative(PROJECT, glbFile(platform, name))}`, ...moment };
    });
    const { differences, png } = await page.evaluate(
      async ({ module, source, cooked, side }) => {
        const stage = /** @type {typeof import("./stage.js")} */ (await import(module));
        return stage.compare(source, cooked, side);
      },
      { module: "/stage.js", source, cooked, side: moment.side ?? 256 },
    );
    const folder = process.env.LODESTONE_PICTURES;
    if (folder) fs.writeFileSync(path.join(folder, `${path.basename(name)}.png`), png, "base64");
    const levels = PLATFORMS.map((platform, at) => `${platform} ${differences[at].toFixed(2)}`);
    t.diagnostic(`${name}: ${levels.join(", ")}`);
    assert.deepEqual(errors.splice(0), []);
    assert.ok(Math.max(...differences) <= 3, levels.join(", "));
  });
}

const walking = { clip: "Walk", time: 0.3 };
const [cart, lantern] = ["cart", "lantern"].map((prop) => `/assets-src/sample/props/${prop}.gltf`);
matches("sample/miner.glb", walking);
matches("sample/props/cart.gltf");
matches("yard.scene.toml", walking, [
  { url: "/assets-src/sample/miner.glb", position: [-1.5, 0, 0.5], ...walking },
  { url: cart, yaw: 90 },
  { url: lantern, position: [0, 1.5, 0], yaw: 90 },
  { url: cart, position: [2, 0, 0], scale: 0.5 },
  { url: lantern, position: [2, 0.75, 0], scale: 0.5 },
]);

test("the lines in the docs light a baked room as the viewer does", async (t) => {
  const [name, position] = ["baked/room.scene.toml", [0, 1.5, 2.8]];
  const packs = path.join(PROJECT, "assets-packs");
  fs.mkdirSync(packs, { recursive: true });
  const pipeline = `source = "../assets-src"\n[platforms.desktop]\nroots = ["${name}"]\n`;
  fs.writeFileSync(path.join(packs, "pipeline.toml"), pipeline);
  const run = { cwd: packs, stdio: /** @type {const} */ ("pipe") };
  execFileSync(setting("IMPORTER"), ["cook", "--quality", "draft"], run);
  const shot = [`--camera=${position},0,0`, "--size=256x256", "--tonemap=none"];
  execFileSync(setting("VIEWER"), [name, ...shot, "--screenshot=room.png"], run);

  const docs = fs.readFileSync(path.join(HERE, "../../docs/other-engines.md"), "utf8");
  const lines = /## Baked light.*?```js(.*?)```/s.exec(docs)?.[1] ?? assert.fail("no lines");
  // three.js cannot load the BC6H pages of "lossless".
  for (const platform of ["default", "meshopt", "quantized", "smallest", "astc"]) {
    const url = `/${path.relative(PROJECT, glbFile(platform, name))}`;
    const { difference, png } = await page.evaluate(
      async ({ module, url, lines, reference }) => {
        const stage = /** @type {typeof import("./stage.js")} */ (await import(module));
        return stage.compareBaked(url, lines, reference);
      },
      { module: "/stage.js", url, lines, reference: { url: "/assets-packs/room.png", position } },
    );
    const folder = process.env.LODESTONE_PICTURES;
    if (folder) fs.writeFileSync(path.join(folder, `room-${platform}.png`), png, "base64");
    t.diagnostic(`${platform}: ${difference.toFixed(2)}`);
    assert.deepEqual(errors.splice(0), []);
    assert.ok(difference <= 3, `${platform}: ${difference}`);
  }
});

if (HAS_CORPUS) {
  matches("corpus/game/characters/Knight.glb", { clip: "Running_A", time: 0.25 });
  matches("corpus/gltf/Fox.glb", { clip: "Run", time: 0.4 });
  matches("corpus/gltf/MorphStressTest.glb", { clip: "TheWave", time: 1 });
  // From afar its cut-outs differ on purpose: cooked mips keep their coverage, and three.js's do not.
  matches("corpus/gltf/AlphaBlendModeTest/AlphaBlendModeTest.gltf", { side: 768 });
  for (const name of [
    "game/glass/AttenuationTest.glb",
    "game/glass/ClearCoatTest.glb",
    "game/kit/chest.glb",
    "game/levels/living_room.glb",
    "gltf/GlamVelvetSofa/GlamVelvetSofa.gltf",
    "gltf/IridescenceSuzanne.glb",
    "gltf/NegativeScaleTest.glb",
    "gltf/SimpleInstancing.glb",
    "gltf/TextureTransformTest/TextureTransformTest.gltf",
    "gltf/ToyCar-Meshopt.glb",
    "gltf/WaterBottle/WaterBottle.gltf",
  ]) {
    matches(`corpus/${name}`);
  }
}
