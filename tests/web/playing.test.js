// The example game in the browser: its size, its picture and its page.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { send } from "../../scripts/web/server.mjs";
import {
  buildBytes,
  drive,
  hideFormats,
  host,
  newPage,
  PATIENCE,
  photograph,
  setting,
} from "./visit.js";

test("the program and its page are at most 1.5 MB gzipped", (t) => {
  const names = fs
    .readdirSync(setting("SITE"))
    .filter((name) => /\.(wasm|js|css|html)$/.test(name) && !name.startsWith("town"));
  const sizes = names.map(
    (name) => gzipSync(fs.readFileSync(path.join(setting("SITE"), name))).length,
  );
  const bytes = sizes.reduce((sum, size) => sum + size);
  t.diagnostic(`${bytes} bytes`);
  assert.ok(names.includes("game_bg.wasm") && bytes <= 1_500_000);
});

test("the canvas shows the native picture, and a dig changes it", PATIENCE, async (t) => {
  const file = path.join(process.env.LODESTONE_PICTURES ?? setting("SITE"), "native.png");
  const driverFile = setting("SWIFTSHADER");
  const env = { ...process.env, VK_DRIVER_FILES: driverFile, VK_ICD_FILENAMES: driverFile };
  execFileSync(setting("GAME"), [file], { cwd: setting("PROJECT"), env, stdio: "pipe" });

  const { page, faults } = await newPage(t, { viewport: { width: 960, height: 540 } });
  const driver = await drive(page, await host(t));
  /** @param {string} name */
  const reportUpdates = async (name) => {
    const times = await driver.evaluate((driver) => driver.takeUpdateTimes());
    const at = (/** @type {number} */ share) =>
      times[Math.floor((times.length - 1) * share)].toFixed(1);
    t.diagnostic(
      `${name}: ${times.length} updates; median ${at(0.5)} ms, 95 % ${at(0.95)}, longest ${at(1)}`,
    );
  };
  await driver.evaluate((driver) => driver.settle());
  await reportUpdates("loading");
  const offscreen = await driver.evaluateHandle((driver) => driver.finalPicture(960, 540));
  const files = [fs.readFileSync(file), await photograph(page, "canvas")];
  const differences = await driver.evaluate(
    async (driver, { files, offscreen }) => {
      const [native, canvas] = await Promise.all(files.map(driver.decode));
      return [canvas, offscreen].map((picture) => driver.meanDifference(picture, native));
    },
    { files: files.map((file) => file.toString("base64")), offscreen },
  );
  t.diagnostic(`from the native picture: ${differences.map((mean) => mean.toFixed(3))}`);
  assert.deepEqual(faults, []);
  assert.ok(differences.every((mean) => mean <= 2));

  await driver.evaluate((driver) => driver.walkToCrystal());
  const wall = await driver.evaluateHandle((driver) => driver.finalPicture(320, 180));
  await photograph(page, "wall");
  await driver.evaluate((driver) => driver.takeUpdateTimes());
  await driver.evaluate((driver) => driver.dig());
  await reportUpdates("digging");
  const change = await driver.evaluate(
    async (driver, wall) => driver.meanDifference(wall, await driver.finalPicture(320, 180)),
    wall,
  );
  await photograph(page, "dug");
  assert.ok(change > 2, `the dig changed the picture by ${change}`);
  assert.deepEqual(faults, []);
});

test(
  "the page loads behind a bar, takes keys and touch, and follows its size",
  PATIENCE,
  async (t) => {
    // The host waits until the bar has been seen, and never sends more than a quarter of the build.
    /** @type {(value?: unknown) => void} */
    let openGate = () => {};
    const gate = new Promise((resolve) => {
      openGate = resolve;
    });
    const site = await host(t, {
      sendPack: (answer, response) =>
        site.bytes() <= buildBytes("mobile") / 4 && gate.then(() => send(response, answer)),
    });
    const { page, faults } = await newPage(t, {
      viewport: { width: 480, height: 270 },
      hasTouch: true,
    });
    await hideFormats(page, "bc");
    await page.goto(site.url);
    await page.locator("progress[value]").waitFor();
    await photograph(page, "loading");
    openGate();
    await page.locator("progress").waitFor({ state: "hidden" });
    const firstFrame = (await photograph(page, "first-frame")).toString("base64");
    const brightness = await page.evaluate(async (file) => {
      const pixels = await (await import("./driver.js")).decode(file);
      return pixels.filter((_, at) => at % 4 === 1).sort()[pixels.length / 8];
    }, firstFrame);
    assert.ok(brightness > 20, `half of the first frame is darker than ${brightness}`);

    await page.setViewportSize({ width: 240, height: 180 });
    await page.locator('canvas[width="240"][height="180"]').waitFor();

    // From here on the page's calls are noted, and not passed on.
    const last = await page.evaluateHandle(async () => {
      const [{ Player }, last] = [await import("./game.js"), { inputs: new Set() }];
      Player.prototype.update = (...input) => void last.inputs.add(input.slice(0, 4).join());
      Player.prototype.draw = () => {};
      return last;
    });
    /** @param {string} input Walk, turn, jump and dig. */
    const gets = async (input) => {
      await page.waitForFunction(({ last, input }) => last.inputs.has(input), { last, input });
      await last.evaluate((last) => last.inputs.clear());
    };
    await page.keyboard.down("w");
    await page.keyboard.down("ArrowRight");
    await gets("1,-1,false,false");
    await page.keyboard.up("w");
    await page.keyboard.up("ArrowRight");
    await page.keyboard.press("Space");
    await gets("0,0,true,false");
    await page.locator("#dig").tap();
    await gets("0,0,false,true");
    const touch = await page.context().newCDPSession(page);
    await touch.send("Input.dispatchTouchEvent", {
      type: "touchStart",
      touchPoints: [{ x: 60, y: 10 }],
    });
    await touch.send("Input.dispatchTouchEvent", {
      type: "touchMove",
      touchPoints: [{ x: 30, y: 90 }],
    });
    await gets("-1,0.5,false,false");
    await touch.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    await gets("0,0,false,false");
    assert.deepEqual(faults, []);
  },
);

test("the page says so when the browser lacks WebGPU", PATIENCE, async (t) => {
  const { page } = await newPage(t, { viewport: { width: 480, height: 270 } });
  await page.addInitScript(() => Reflect.deleteProperty(Navigator.prototype, "gpu"));
  await page.goto((await host(t)).url);
  assert.match(await page.getByRole("alert").innerText(), /needs WebGPU, which this browser lacks/);
  await photograph(page, "no-webgpu");
});

test("the page says so when the GPU reads neither platform", PATIENCE, async (t) => {
  const { page } = await newPage(t);
  await hideFormats(page, "bc", "astc");
  await page.goto((await host(t)).url);
  assert.match(await page.getByRole("alert").innerText(), /none of the platforms \[Bc, Astc\]/);
});

test("a texture that the GPU refuses is an error that names it", PATIENCE, async (t) => {
  const { page } = await newPage(t);
  await page.addInitScript(() => {
    const create = GPUDevice.prototype.createTexture;
    GPUDevice.prototype.createTexture = function (descriptor) {
      const isSpoiled = descriptor.label?.includes("magnetite_color");
      return create.call(this, isSpoiled ? { ...descriptor, sampleCount: 3 } : descriptor);
    };
  });
  await page.goto((await host(t)).url);
  const message = await page.getByRole("alert").innerText();
  assert.match(message, /magnetite_color\/color: the GPU device refused it: .*sample count/is);
});

test(
  "a material's shader that the GPU refuses is named, and spoils no frame",
  PATIENCE,
  async (t) => {
    const { page, faults } = await newPage(t);
    await page.addInitScript(() => {
      const create = GPUDevice.prototype.createShaderModule;
      GPUDevice.prototype.createShaderModule = function (descriptor) {
        const code = descriptor.label === "material" ? "nonsense" : descriptor.code;
        return create.call(this, { ...descriptor, code });
      };
    });
    const driver = await drive(page, await host(t));
    await driver.evaluate((driver) => driver.finalPicture(64, 36).then(() => {}));
    assert.ok(faults.some((fault) => /wind\.wgsl does not compile on this device/.test(fault)));
    assert.deepEqual(
      faults.filter((fault) => /CommandBuffer/.test(fault)),
      [],
    );
  },
);
