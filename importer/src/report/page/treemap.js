// The Sizes view: a treemap by folder or by kind, and each kind's total.

import { assets, everyAsset, kindOf, shippedBytes } from "./data.js";
import {
  button,
  choice,
  formatBytes,
  formatCount,
  kindLabel,
  make,
  meter,
  select,
  table,
  tinted,
} from "./dom.js";
import { squarify } from "./squarify.js";

/**
 * @typedef {import("./squarify.js").Box} Box
 * @typedef {import("./data.js").Search} Search
 *
 * @typedef {object} Group
 * @property {string[]} path the labels from the top down to it
 * @property {number[]} ranks
 * @property {number} bytes
 * @property {number} depth how much of its assets' names the path covers; -1 above the kinds
 */

const TITLE_HEIGHT = 18;
/** Smaller tiles, in square pixels, are merged into one. That bounds the number of elements. */
const LEAST_AREA = 120;

let grouping = "folder";
/** The group that fills the map. @type {string[]} */
let zoomPath = [];

/** The next level down: kinds, or else folders, then files, then their parts. @type {(group: Group) => Group[]} */
function split({ path, ranks, depth }) {
  /** @type {Map<string, Group>} */
  const groups = new Map();
  for (const rank of ranks) {
    const [name, sourceEnd] = [assets.name[rank], assets.sourceLength[rank]];
    const slash = name.indexOf("/", depth) + 1;
    const partEnd = depth < sourceEnd ? sourceEnd : name.length;
    const end = slash > 0 && slash < partEnd ? slash : partEnd;
    const label = depth < 0 ? kindOf(rank) : name.slice(depth, end) || "(itself)";
    let group = groups.get(label);
    if (!group) {
      group = { path: [...path, label], ranks: [], bytes: 0, depth: depth < 0 ? 0 : end };
      groups.set(label, group);
    }
    group.ranks.push(rank);
    group.bytes += shippedBytes(rank);
  }
  return [...groups.values()].sort((a, b) => b.bytes - a.bytes);
}

/** @type {(ranks: number[], depth: number) => Group} */
function whole(ranks, depth) {
  return {
    path: [],
    ranks,
    depth,
    bytes: ranks.reduce((sum, rank) => sum + shippedBytes(rank), 0),
  };
}

/** The kind of a group's largest asset. @type {(ranks: number[]) => string} */
function mainKind(ranks) {
  return kindOf(ranks.reduce((a, b) => (assets.stored[b] > assets.stored[a] ? b : a)));
}

/** @type {(box: Box, label: string, group: Group, onClick: () => void) => HTMLElement} */
function tile(box, label, { bytes, ranks, path }, onClick) {
  const text = box.width > 34 && box.height > 15 ? `${label}  ${formatBytes(bytes)}` : "";
  const element = button("tile", onClick, text);
  const count = ranks.length > 1 ? `, ${formatCount(ranks.length)} assets` : "";
  element.title = `${path.join(" ")}\n${formatBytes(bytes)}${count}`;
  Object.assign(element.style, {
    left: `${box.x}px`,
    top: `${box.y}px`,
    width: `${box.width}px`,
    height: `${box.height}px`,
  });
  return tinted(element, mainKind(ranks));
}

/** @type {(map: HTMLElement, parent: Group, box: Box, zoom: (path: string[]) => void) => void} */
function drawGroup(map, parent, box, zoom) {
  const leastBytes = (LEAST_AREA * parent.bytes) / (box.width * box.height);
  const children = split(parent);
  const shown = children.filter((child) => child.bytes >= leastBytes);
  const small = children.slice(shown.length).flatMap((child) => child.ranks);
  const rest = { ...whole(small, 0), path: parent.path };
  const groups = rest.bytes > 0 ? [...shown, rest].sort((a, b) => b.bytes - a.bytes) : shown;
  const sizes = groups.map((group) => group.bytes);
  squarify(sizes, box).forEach((place, index) => {
    const group = groups[index];
    const stored = group.ranks.filter((rank) => shippedBytes(rank) > 0);
    const isOne = stored.length === 1;
    const label = group === rest ? `${formatCount(small.length)} small` : (group.path.at(-1) ?? "");
    const onClick = () => (isOne ? select(stored[0]) : zoom(group.path));
    const element = tile(place, label, group, onClick);
    map.append(element);
    if (!isOne && group !== rest && place.width > 60 && place.height > 2.5 * TITLE_HEIGHT) {
      element.classList.add("group");
      const inside = {
        x: place.x + 3,
        y: place.y + TITLE_HEIGHT,
        width: place.width - 6,
        height: place.height - TITLE_HEIGHT - 3,
      };
      drawGroup(map, group, inside, zoom);
    }
  });
}

/** @type {(search: Search, redraw: () => void) => Node[]} */
export function sizesView(search, redraw) {
  const ranks = everyAsset.filter((rank) => search.matches(rank));
  let group = whole(ranks, grouping === "kind" ? -1 : 0);
  for (const label of zoomPath) {
    const child = split(group).find((candidate) => candidate.path.at(-1) === label);
    if (!child) break;
    group = child;
  }
  /** @type {(path: string[]) => void} */
  const zoom = (path) => {
    zoomPath = path;
    redraw();
  };

  const crumbs = ["All", ...group.path].map((label, index) =>
    button("name link", () => zoom(group.path.slice(0, index)), label),
  );
  const groupBy = choice("Group by", ["folder", "kind"], grouping, (option) => {
    grouping = option;
    zoom([]);
  });
  const total = `${formatBytes(group.bytes)} in ${formatCount(group.ranks.length)} assets`;
  const map = make("div", "treemap");
  // The map is drawn once it has a size, and again whenever that changes.
  new ResizeObserver(() => {
    map.replaceChildren();
    const box = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
    if (box.width > 0 && group.bytes > 0) drawGroup(map, group, box, zoom);
  }).observe(map);

  return [
    make("div", "toolbar", ...crumbs, make("span", "dim", total), groupBy),
    map,
    table(split({ ...group, path: [], depth: -1 }), [
      { title: "Kind", cell: (kind) => kindLabel(kind.path[0]) },
      { title: "Assets", cell: (kind) => formatCount(kind.ranks.length), isNumber: true },
      { title: "Stored", cell: (kind) => formatBytes(kind.bytes), isNumber: true },
      { title: "", cell: (kind) => meter(kind.bytes / group.bytes), width: "55%" },
    ]),
    make("p", "", "Sizes are as stored. A blob that several assets have counts for the first."),
  ];
}
