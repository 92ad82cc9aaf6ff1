// The view of each kind that has one: a table of its assets' facts, or cards if they have pictures.

import { assets, everyAsset, factOf, firstTwin, tableOf } from "./data.js";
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
 * @typedef {import("./data.js").Fact} Fact
 * @typedef {import("./data.js").KindTable} KindTable
 */

/** @type {(kind: KindTable) => boolean} */
export const hasPictures = (kind) => Object.keys(kind.pictures).length > 0;

/** @type {(rank: number) => HTMLElement} */
export function picture(rank) {
  const file = tableOf(rank)?.pictures[firstTwin(rank)];
  if (!file) return make("span", "picture", "no picture");
  const image = make("img", "picture");
  image.addEventListener("load", () => {
    image.classList.toggle("small", Math.max(image.naturalWidth, image.naturalHeight) < 64);
  });
  // A browser goes by an image's bytes, so a PNG works too.
  image.src = `data:image/jpeg;base64,${file}`;
  image.alt = "";
  return image;
}

/** @type {(fact: Fact) => Node | string} */
export function drawFact(fact) {
  if (typeof fact === "number") return formatCount(fact);
  if (!fact || typeof fact === "string") return fact ?? "";
  if (!Array.isArray(fact)) return make("span", fact.poor ? "bad" : "", fact.text);
  const most = fact.reduce((largest, [count]) => Math.max(largest, count), 0);
  const cells = fact.flatMap(([count, caption]) => [
    make("span", "", meter(count / most)),
    make("span", "number", formatCount(count)),
    make("span", "number dim", caption),
  ]);
  return make("div", "bars", ...cells);
}

/** What a fact is sorted by, lowest first. Text has no order. @type {(fact: Fact) => number | undefined} */
function sortKey(fact) {
  if (typeof fact === "number") return -fact;
  if (Array.isArray(fact)) return -(fact[0]?.[0] ?? 0);
  return typeof fact === "object" ? fact?.value : undefined;
}

/** A card has no room for labels, so it leaves out counts and charts. @type {(kind: KindTable, rank: number) => HTMLElement} */
function card(kind, rank) {
  const [first, ...others] = kind.labels
    .map((label) => factOf(rank, label))
    .filter((fact) => fact && typeof fact !== "number" && !Array.isArray(fact))
    .map(drawFact);
  const stored = formatBytes(assets.stored[rank]);
  return button(
    "card",
    () => select(rank),
    picture(rank),
    make("span", "name", assets.name[rank]),
    make("span", "dim", ...(first ? [first, " · "] : []), stored),
    make("span", "", ...others.flatMap((fact) => [" · ", fact]).slice(1)),
  );
}

/** @type {(kind: KindTable, ranks: number[]) => HTMLElement} */
function factTable(kind, ranks) {
  /** @type {import("./dom.js").Column<number>[]} */
  const columns = kind.labels.map((label, column) => ({
    title: label,
    cell: (rank) => drawFact(factOf(rank, label)),
    isNumber: kind.rows.some((row) => typeof row[column] === "number"),
    width: kind.rows.some((row) => Array.isArray(row[column])) ? "40%" : "",
  }));
  return table(ranks, [
    { title: "Asset", cell: (rank) => assetLink(rank) },
    { title: "Stored", cell: (rank) => formatBytes(assets.stored[rank]), isNumber: true },
    ...columns,
  ]);
}

/** The orders that a kind's assets can be put in, by name. @type {(kind: KindTable) => Map<string, (rank: number) => number>} */
function ordersOf(kind) {
  /** @type {Map<string, (rank: number) => number>} */
  const orders = new Map([["size", (rank) => -assets.stored[rank]]]);
  kind.labels.forEach((label, column) => {
    if (kind.rows.some((row) => sortKey(row[column]) !== undefined)) {
      orders.set(label, (rank) => sortKey(factOf(rank, label)) ?? Number.MAX_VALUE);
    }
  });
  return orders.set("name", (rank) => rank);
}

/** The function that draws a kind's view. @type {(kind: KindTable) => (search: Search, redraw: () => void) => Node[]} */
export function kindView(kind) {
  let order = kind.sortBy ?? "size";
  return (search, redraw) => {
    const orders = ordersOf(kind);
    const key = orders.get(order) ?? (() => 0);
    const ranks = everyAsset
      .filter((rank) => tableOf(rank) === kind && search.matches(rank))
      .map((rank) => [key(rank), rank])
      .sort(([a], [b]) => a - b)
      .map(([, rank]) => rank);
    const sortBy = choice("Sort by", [...orders.keys()], order, (option) => {
      order = option;
      redraw();
    });
    const note = `${formatCount(ranks.length)} ${kind.title.toLowerCase()}. ${kind.note}`;
    const toolbar = make("div", "toolbar", make("span", "dim", note), sortBy);
    if (!hasPictures(kind)) return [toolbar, factTable(kind, ranks)];
    const cards = make("div", "cards");
    return [toolbar, cards, paged(cards, ranks, (rank) => card(kind, rank))];
  };
}
