// The Textures and Meshes views.

import { assets, facts, firstTwin, textureOf } from "./data.js";
import {
  assetLink,
  button,
  choice,
  formatBytes,
  formatCount,
  make,
  meter,
  paged,
  select,
  table,
} from "./dom.js";

/**
 * @typedef {import("./data.js").Search} Search
 * @typedef {import("./data.js").TextureRow} TextureRow
 * @typedef {import("./data.js").MeshRow} MeshRow
 */

/** Below this many decibels, compression is usually visible. */
const POOR_PSNR = 35;

let textureOrder = "size";

/** @type {(texture: TextureRow) => HTMLElement} */
export function picture(texture) {
  const jpeg = textureOf.get(firstTwin(texture.asset))?.picture;
  if (!jpeg) return make("span", "picture", "no picture");
  const image = make("img", Math.max(...texture.size) < 64 ? "picture small" : "picture");
  image.src = `data:image/jpeg;base64,${jpeg}`;
  image.alt = "";
  return image;
}

/** @type {(texture: TextureRow) => HTMLElement} */
export function fidelity({ psnr }) {
  if (psnr === undefined) return make("span", "dim", "HDR");
  if (psnr === 0) return make("span", "", "lossless");
  return make("span", psnr < POOR_PSNR ? "bad" : "", `${psnr.toFixed(1)} dB`);
}

/** @type {(texture: TextureRow) => HTMLElement} */
function card(texture) {
  const { asset, format, size } = texture;
  return button(
    "card",
    () => select(asset),
    picture(texture),
    make("span", "name", assets.name[asset]),
    make("span", "dim", `${size.join("×")} · ${formatBytes(assets.stored[asset])}`),
    make("span", "", `${format} · `, fidelity(texture)),
  );
}

/** @type {(search: Search, redraw: () => void) => Node[]} */
export function texturesView(search, redraw) {
  /** @type {Record<string, (texture: TextureRow) => number>} */
  const orders = {
    size: (texture) => -assets.stored[texture.asset],
    PSNR: (texture) => texture.psnr || Number.MAX_VALUE,
    name: (texture) => texture.asset,
  };
  const key = orders[textureOrder];
  const rows = facts.textures.filter((texture) => search.matches(texture.asset));
  rows.sort((a, b) => key(a) - key(b));
  const sortBy = choice("Sort by", Object.keys(orders), textureOrder, (option) => {
    textureOrder = option;
    redraw();
  });
  const note = `${formatCount(rows.length)} textures. PSNR compares the top mip with its source.`;
  const cards = make("div", "cards");
  return [
    make("div", "toolbar", make("span", "dim", note), sortBy),
    cards,
    paged(cards, rows, card),
  ];
}

/** @type {(metres: number) => string} */
function formatError(metres) {
  if (metres === 0) return "exact";
  if (metres >= 1) return `${metres} m`;
  return `${Number((metres * 1000).toPrecision(3))} mm`;
}

/** A line for each level: its share of the triangles, their number, and its error. @type {(mesh: MeshRow) => HTMLElement} */
export function lodChain({ lods }) {
  const cells = lods.flatMap(([triangles, error]) => [
    make("span", "", meter(triangles / lods[0][0])),
    make("span", "number", formatCount(triangles)),
    make("span", "number dim", formatError(error)),
  ]);
  return make("div", "lods", ...cells);
}

/** @type {(search: Search) => Node[]} */
export function meshesView(search) {
  const rows = facts.meshes.filter((mesh) => search.matches(mesh.asset));
  rows.sort((a, b) => b.lods[0][0] - a.lods[0][0]);
  return [
    table(rows, [
      { title: "Mesh", cell: (mesh) => assetLink(mesh.asset) },
      { title: "Stored", cell: (mesh) => formatBytes(assets.stored[mesh.asset]), isNumber: true },
      { title: "Vertices", cell: (mesh) => formatCount(mesh.vertices), isNumber: true },
      { title: "LODs: triangles and error", cell: lodChain, width: "40%" },
    ]),
  ];
}
