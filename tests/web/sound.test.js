// The example game's sound in the browser, where its music streams over HTTP with no threads.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { host, newPage, PATIENCE, setting } from "./visit.js";

/** Five seconds, which is more than the first page of the music. */
const FRAMES = 240_000;

test("after a key, the page queues the music with no sample lost", PATIENCE, async (t) => {
  const { page, faults } = await newPage(t);
  await page.goto(`${(await host(t)).url}bare.html`);
  const speakers = await page.evaluateHandle(async () => {
    const [game, sound] = await Promise.all([import("./game.js"), import("./sound.js")]);
    await game.default();
    const player = await game.Player.start(document.getElementsByTagName("canvas")[0]);
    return { player, queueSound: sound.speakers(player) };
  });
  await page.keyboard.press("w");
  const heard = await speakers.evaluate(async ({ player, queueSound }, frames) => {
    /** @type {number[]} */
    const heard = [];
    // Silence is left out, since a slow machine adds some.
    AudioBufferSourceNode.prototype.start = function () {
      for (const sample of this.buffer?.getChannelData(1) ?? []) {
        if (sample !== 0) heard.push(sample);
      }
    };
    while (heard.length < frames) {
      player.update(0, 0, false, false, 0);
      queueSound();
      await new Promise((resolve) => setTimeout(resolve, 10));
    }
    return heard.slice(0, frames);
  }, FRAMES);

  const file = path.join(setting("SITE"), "music.wav");
  const asset = ["sounds/music.flac", "--platform", "desktop"];
  execFileSync(setting("IMPORTER"), ["export", ...asset, "-o", file], { cwd: setting("PROJECT") });
  const wav = fs.readFileSync(file);
  const start = wav.indexOf("data") + 8;
  const right = (/** @type {number} */ frame) => wav.readInt16LE(start + 4 * frame + 2) / 32768;
  const wrong = heard.findIndex((sample, frame) => Math.abs(sample - right(frame)) > 1 / 32768);
  assert.equal(wrong, -1);
  assert.deepEqual(faults, []);
});
