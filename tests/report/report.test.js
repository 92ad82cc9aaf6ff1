// `importer report` in a real browser. scripts/check-report sets IMPORTER and CHROMIUM.
// Set LODESTONE_PICTURES to a folder to keep a screenshot of each view.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const VIEWS = "sizes assets textures meshes jobs duplicates unused warnings".split(" ");
const RAW = '[[rules]]\nmatch = "data/**"\nimporter = "raw"\n';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "lodestone-report-"));
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(async () => {
  await browser.close();
  fs.rmSync(scratch, { recursive: true });
});

/** Cooks a project and returns a function that runs the importer in it. */
function cooked(pipeline, files) {
  const cwd = fs.mkdtempSync(path.join(scratch, "project-"));
  fs.writeFileSync(path.join(cwd, "pipeline.toml"), `[platforms.desktop]\n${pipeline}`);
  for (const [name, bytes] of files) {
    const file = path.join(cwd, "assets-src", name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, bytes);
  }
  const env = { ...process.env, GITHUB_ACTIONS: "" };
  const run = (...args) => execFileSync(process.env.IMPORTER, args, { cwd, env, stdio: "pipe" });
  run("cook");
  return Object.assign(run, { cwd });
}

/** Opens the project's report. The test fails on any error, dialog or request that it causes. */
async function opened(t, importer) {
  importer("report", "-o", "out/report.html");
  const url = pathToFileURL(path.join(importer.cwd, "out/report.html")).href;
  const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url() === url || faults.push(request.url()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(url);
  return page;
}

async function show(page, view) {
  const hasText = new RegExp(`^${view}`, "i");
  await page.locator("nav button", { hasText }).click();
  await page.locator('nav [aria-current="true"]', { hasText }).waitFor();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  if (process.env.LODESTONE_PICTURES) {
    await page.screenshot({ path: path.join(process.env.LODESTONE_PICTURES, `${view}.png`) });
  }
}

async function search(page, text) {
  const before = await page.locator("main > *").first().elementHandle();
  await page.fill("#search", text);
  await page.waitForFunction((element) => !element.isConnected, before);
}

const links = (page, within = "main") =>
  page.locator(`${within} .link:not(.more)`).allTextContents();

/** A 24-bit TGA of one colour, with `grain` levels of noise. */
function tga(side, [r, g, b], grain) {
  const header = Buffer.from([0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, side, 0, side, 0, 24, 32]);
  const pixels = randomBytes(side * side * 3).map(
    (noise, at) => [b, g, r][at % 3] + (noise % grain),
  );
  return Buffer.concat([header, pixels]);
}

/** A wavy sheet of 2 × 30 × 30 triangles. */
function sheet(material) {
  const lines = [`mtllib ${material}`, "usemtl skin"];
  for (let at = 0; at < 31 * 31; at++) {
    const [x, z] = [(at % 31) / 30, Math.floor(at / 31) / 30];
    lines.push(`v ${x} ${Math.sin(4 * x) * Math.cos(3 * z) * 0.1} ${z}`, `vt ${x} ${z}`);
    if (x > 0 && z > 0) {
      lines.push(
        `f ${[at + 1, at - 30, at - 31, at].map((corner) => `${corner}/${corner}`).join(" ")}`,
      );
    }
  }
  return lines.join("\n");
}

// Larger than an icon, which would be kept exact.
const rust = tga(160, [180, 40, 20], 30);
const short = randomBytes(100_000);
const village = [
  ["art/rust.tga", rust],
  ["art/old/rust again.tga", rust],
  ["art/sky.tga", tga(32, [20, 60, 200], 1)],
  ["props/roof.obj", sheet("roof.mtl")],
  ["props/roof.mtl", "newmtl skin\nmap_Kd ../art/rust.tga\n"],
  ["props/torn.obj", "mtllib torn.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1"],
  ["props/torn.mtl", "newmtl a\nmap_Kd lost.png\n"],
  ["town.scene.toml", '[[objects]]\nmodel = "props/roof.obj"\n'],
  ["data/music/long", randomBytes(300_000)],
  ["data/twin", short],
  ["data/short", short],
];
const importer = cooked(RAW, village);
const inspect = (name) => JSON.parse(importer("inspect", name, "--json"));

test("the treemap's areas go as the sizes, and it zooms and regroups", async (t) => {
  const page = await opened(t, importer);
  const tile = (label) => page.locator(".tile", { hasText: new RegExp(`^${label} `) });
  const area = async (label) =>
    tile(label)
      .boundingBox()
      .then((box) => box.width * box.height);
  await tile("data/").click({ position: { x: 9, y: 9 } });
  assert.ok(Math.abs((await area("music/")) / (await area("short")) - 3) < 0.02);
  assert.equal(await tile("art/").count(), 0);
  await page.getByRole("button", { name: "kind", exact: true }).click();
  assert.equal(await tile("raw").textContent(), "raw  390.6 KiB");
  await tile("short").click();
  assert.equal(await page.locator("aside h2").first().textContent(), "data/short");
});

test("textures show their picture, format and PSNR", async (t) => {
  const page = await opened(t, importer);
  await show(page, "textures");
  await search(page, "BC7 again");
  const card = page.locator(".card");
  const { psnr } = inspect("art/old/rust again.tga");
  const [, shown] = (await card.textContent()).match(/160×160.*bc7 · ([\d.]+) dB/);
  assert.ok(Math.abs(shown - psnr) <= 0.06 && psnr > 30 && psnr < 50, `${shown} ${psnr}`);
  const colour = await card.locator("img").evaluate(async (image) => {
    await image.decode();
    const canvas = new OffscreenCanvas(1, 1).getContext("2d");
    canvas.drawImage(image, 0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data];
  });
  assert.ok(
    [195, 55, 35].every((level, at) => Math.abs(colour[at] - level) < 20),
    `${colour}`,
  );
});

test("a kind's view sorts by its facts, and the details pane lists them", async (t) => {
  const page = await opened(t, importer);
  await show(page, "textures");
  await page.getByRole("button", { name: "PSNR", exact: true }).click();
  const names = await page.locator(".card .name").allTextContents();
  const decibels = names.map((name) => inspect(name).psnr ?? Number.MAX_VALUE);
  assert.ok(decibels[0] < decibels.at(-1));
  assert.deepEqual(
    decibels,
    decibels.toSorted((a, b) => a - b),
  );
  await page.locator(".card", { hasText: "sky.tga" }).click();
  const details = await page.locator("aside table").textContent();
  assert.match(details, /Size32×32Formatbc7Mips6Frames1PSNR/);
});

test("meshes show their LODs, and dependencies lead both ways", async (t) => {
  const page = await opened(t, importer);
  await show(page, "meshes");
  const [mesh] = await links(page);
  const triangles = inspect(mesh).lods.map((lod) => lod.triangles.toLocaleString("en"));
  assert.ok(triangles.length > 1 && triangles[0] === "1,800");
  const shown = page.locator(".bars").first().locator(".number:not(.dim)");
  assert.deepEqual(await shown.allTextContents(), triangles);

  await page.locator("main .link").first().click();
  assert.deepEqual(await links(page, 'section:has-text("Needed by")'), ["props/roof.obj"]);
  await page.locator('section:has-text("Needed by") .link').click();
  assert.deepEqual(await links(page, 'section:has-text("Needed by")'), ["town.scene.toml"]);
  const needs = await links(page, 'section:has-text("Needs (")');
  assert.deepEqual(needs, inspect("props/roof.obj").dependencies);
});

test("jobs, duplicates, unused sources and warnings are listed", async (t) => {
  const page = await opened(t, importer);
  await show(page, "jobs");
  assert.ok((await links(page)).some((name) => name.startsWith("props/roof.obj#mesh")));
  assert.match(await page.locator("main").textContent(), /texture[\d.]+ m?s/);
  await show(page, "duplicates");
  const rows = await page.locator("tbody tr").allTextContents();
  // Only one of the two pictures is known to tile.
  assert.match(rows[0], /^data\/shortdata\/twinrawonce2/);
  assert.match(rows[1], /^art\/old\/rust again.tgaart\/rust.tgatextureapart2/);
  await show(page, "unused");
  assert.deepEqual((await links(page)).sort(), [
    "art/old/rust again.tga",
    "art/sky.tga",
    "data/music/long",
    "data/short",
    "data/twin",
    "props/torn.obj",
  ]);
  await show(page, "warnings");
  assert.match(await page.locator("tbody").textContent(), /torn.obj.*texture-not-found.*lost.png/);
});

test("what the roots leave out is listed, and a report needs no cache", async (t) => {
  const rooted = cooked(`roots = ["*.scene.toml"]\n${RAW}`, village);
  const page = await opened(t, rooted);
  await show(page, "unused");
  assert.match(await page.locator("tbody tr").first().textContent(), /data\/music\/long293.0 KiB/);
  fs.rmSync(path.join(rooted.cwd, ".lodestone"), { recursive: true });
  const bare = await opened(t, rooted);
  for (const view of VIEWS) await show(bare, view);
  assert.match(await bare.locator("main").textContent(), /Unknown/);
});

test("names stay text", async (t) => {
  const names = [
    "data/</script><script>alert(1)</script>",
    "data/<!--<script>",
    "data/<img src=x onerror=alert(2)>",
    "data/\"'&amp;`\\u003c $& $1",
    'data/"facts": null',
    "data/* script */* style */x",
    "data/__proto__/constructor",
    "data/line\u2028break 😀 \u202eexe.txt",
  ].map((name) => name.replace("\\", "∖"));
  const files = names.map((name) => [name, "the same bytes"]);
  files.push(
    ["<b>.tga", rust],
    ["<i>.obj", village[5][1]],
    ["torn.mtl", "newmtl a\nmap_Kd <u>.png"],
  );
  const page = await opened(t, cooked(RAW, files));
  for (const view of VIEWS) {
    await show(page, view);
    assert.equal(await page.locator("b, i, u, img[onerror]").count(), 0, view);
  }
  await show(page, "assets");
  await search(page, "data/");
  assert.deepEqual((await links(page)).sort(), names.sort());
  await search(page, "<img");
  await page.locator("main .link").click();
  assert.match(await page.locator("aside h2").first().textContent(), /<img src=x onerror/);
});

test("at 100,000 assets no view draws more than a few thousand elements", async (t) => {
  const files = Array.from({ length: 100_000 }, (_, at) => [
    `data/zone ${at % 37}/set ${at % 11}/item ${at}`,
    String(at % 90_000).repeat(1 + (at % 90)),
  ]);
  const page = await opened(t, cooked(RAW, files));
  for (const view of VIEWS) {
    await show(page, view);
    const elements = await page.evaluate(() => document.querySelectorAll("*").length);
    assert.ok(elements < 8000, `${view}: ${elements}`);
  }
  await show(page, "assets");
  const rows = await page.locator("tbody tr").count();
  await page.locator(".more").scrollIntoViewIfNeeded();
  await page.locator("tbody tr").nth(rows).waitFor();
  await search(page, "item 99999");
  assert.deepEqual(await links(page), ["data/zone 25/set 9/item 99999"]);
});
