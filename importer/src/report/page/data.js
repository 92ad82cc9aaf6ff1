// The facts that the importer wrote into the page, and what follows from them.
// An asset is known by its rank: its place in the order of names.

/**
 * @typedef {object} AssetColumns
 * @property {string[]} kindNames
 * @property {string[]} name
 * @property {number[]} sourceLength how much of the name is its source's
 * @property {number[]} kind an index into `kindNames`
 * @property {number[]} bytes uncompressed
 * @property {number[]} stored
 * @property {number[]} twin how far back the first asset with the same blob is
 * @property {number[]} edgeCount
 * @property {number[]} edges twice the target's rank, plus one if it is streamed
 *
 * @typedef {{text: string, value: number, poor?: boolean}} Measure
 * @typedef {[number, string][]} Bars counts with their captions
 * @typedef {string | number | Measure | Bars | null | undefined} Fact
 *
 * @typedef {object} KindTable what one kind shows of its assets
 * @property {string} kind
 * @property {string} title
 * @property {string} note
 * @property {string | null} sortBy the label whose order it opens in
 * @property {string[]} searchIn the labels whose text the search box matches
 * @property {string[]} labels
 * @property {Fact[][]} rows for each asset of the kind, by rank, its fact under each label
 * @property {Record<number, string>} pictures image files in base 64, by rank
 *
 * @typedef {{kind: string, name: string, seconds: number}} JobRow
 * @typedef {{code: string, source: string, message: string}} WarningRow
 *
 * @typedef {object} CookHistory
 * @property {JobRow[]} jobs
 * @property {Record<string, [number, number]>} jobTotals count and seconds, by kind
 * @property {WarningRow[]} warnings
 * @property {[string, number][]} leftOut sources that no root reaches, with their bytes
 * @property {number[][]} sameFiles sources with the same bytes, each as its first asset
 * @property {string[]} read files that another source's import read
 * @property {Record<string, number>} skipped files of no known kind, by extension
 *
 * @typedef {object} Facts
 * @property {string} platform
 * @property {string} identity
 * @property {"packs" | "files"} layout
 * @property {AssetColumns} assets
 * @property {KindTable[]} kinds
 * @property {CookHistory | null} history
 *
 * @typedef {{asset: number, streamed: boolean}} Edge
 * @typedef {{source: string, asset: number, bytes: number}} UnusedRow
 */

/** @type {Facts} */
export const facts = JSON.parse(document.getElementById("data")?.textContent ?? "").facts;
export const assets = facts.assets;
export const everyAsset = assets.name.map((_, rank) => rank);

const firstEdge = new Uint32Array(everyAsset.length + 1);
for (const rank of everyAsset) {
  firstEdge[rank + 1] = firstEdge[rank] + assets.edgeCount[rank];
}

/**
 * A value that is worked out when it is first needed.
 * @template T
 * @param {() => T} make
 * @returns {() => T}
 */
function lazy(make) {
  /** @type {T | undefined} */
  let value;
  return () => {
    value ??= make();
    return value;
  };
}

/** @type {(rank: number) => string} */
export const kindOf = (rank) => assets.kindNames[assets.kind[rank]];

const tableByKind = new Map(facts.kinds.map((table) => [table.kind, table]));

/** @type {(rank: number) => KindTable | undefined} */
export const tableOf = (rank) => tableByKind.get(kindOf(rank));

/** Each asset's place among those of its kind. */
const rowNumbers = lazy(() => {
  const counts = assets.kindNames.map(() => 0);
  return assets.kind.map((kind) => counts[kind]++);
});

/** @type {(rank: number, label: string) => Fact} */
export function factOf(rank, label) {
  const table = tableOf(rank);
  return table?.rows[rowNumbers()[rank]][table.labels.indexOf(label)];
}

/** @type {(rank: number) => string} */
export const sourceOf = (rank) => assets.name[rank].slice(0, assets.sourceLength[rank]);

/** The first asset with the same blob. @type {(rank: number) => number} */
export const firstTwin = (rank) => rank - assets.twin[rank];

/** What it adds to the build: packs hold equal blobs once. @type {(rank: number) => number} */
export const shippedBytes = (rank) =>
  assets.twin[rank] === 0 || facts.layout === "files" ? assets.stored[rank] : 0;

export const rankByName = lazy(() => new Map(assets.name.map((name, rank) => [name, rank])));

/** @type {(rank: number) => Edge[]} */
export function needs(rank) {
  const edges = assets.edges.slice(firstEdge[rank], firstEdge[rank + 1]);
  return edges.map((edge) => ({ asset: edge >> 1, streamed: (edge & 1) === 1 }));
}

/** @type {(visit: (from: number, to: number, streamed: boolean) => void) => void} */
function forEachEdge(visit) {
  for (const from of everyAsset) {
    for (let edge = firstEdge[from]; edge < firstEdge[from + 1]; edge++) {
      visit(from, assets.edges[edge] >> 1, (assets.edges[edge] & 1) === 1);
    }
  }
}

/** @type {(rank: number) => Edge[]} */
export function neededBy(rank) {
  /** @type {Edge[]} */
  const users = [];
  forEachEdge((asset, to, streamed) => {
    if (to === rank) users.push({ asset, streamed });
  });
  return users;
}

/** The stored size of an asset with all that it reaches. @type {(rank: number) => number} */
export function reachedBytes(rank) {
  const reached = new Set([rank]);
  for (const asset of reached) {
    for (const edge of needs(asset)) reached.add(edge.asset);
  }
  return distinctBytes(reached);
}

/** @type {(ranks: Iterable<number>) => number} */
function distinctBytes(ranks) {
  let sum = 0;
  for (const blob of new Set(Array.from(ranks, firstTwin))) sum += assets.stored[blob];
  return sum;
}

/**
 * Groups of assets from different sources that have the same blob or the same file, the largest first.
 * One file's parts do not count: they share blobs by design.
 */
export const duplicates = lazy(() => {
  /** @type {Map<number, number[]>} */
  const groups = new Map();
  for (const rank of everyAsset) {
    const first = firstTwin(rank);
    if (first === rank) continue;
    const group = groups.get(first) ?? [first];
    group.push(rank);
    groups.set(first, group);
  }
  /** @type {(group: number[]) => number} */
  const excess = (group) => assets.stored[group[0]] * (group.length - 1);
  const sameBlobs = [...groups.values()].filter((group) =>
    group.some((rank) => sourceOf(rank) !== sourceOf(group[0])),
  );
  const sameFiles = (facts.history?.sameFiles ?? []).filter((group) => !isOneBlob(group));
  return [...sameBlobs, ...sameFiles].sort((a, b) => excess(b) - excess(a));
});

/** @type {(ranks: number[]) => boolean} */
export const isOneBlob = (ranks) => ranks.every((rank) => firstTwin(rank) === firstTwin(ranks[0]));

/** Sources that no other refers to or reads, the largest first. Scenes are left out. */
export const unused = lazy(() => {
  const used = new Set(facts.history?.read);
  forEachEdge((from, to) => {
    if (sourceOf(from) !== sourceOf(to)) used.add(sourceOf(to));
  });
  /** @type {Map<string, number[]>} */
  const parts = new Map();
  for (const rank of everyAsset) {
    const source = sourceOf(rank);
    if (kindOf(rank) === "scene") used.add(source);
    if (used.has(source)) continue;
    const known = parts.get(source);
    if (known) known.push(rank);
    else parts.set(source, [rank]);
  }
  /** @type {UnusedRow[]} */
  const rows = Array.from(parts, ([source, ranks]) => ({
    source,
    asset: ranks[0],
    bytes: ranks.length === 1 ? assets.stored[ranks[0]] : distinctBytes(ranks),
  }));
  return rows.sort((a, b) => b.bytes - a.bytes);
});

const searchTexts = lazy(() =>
  everyAsset.map((rank) => {
    const texts = tableOf(rank)?.searchIn.map((label) => factOf(rank, label)) ?? [];
    return `${assets.name[rank]}\n${kindOf(rank)}\n${texts.join("\n")}`.toLowerCase();
  }),
);

/** What the search box holds: text matches if it has every word, in any case. */
export class Search {
  /** @param {string} query */
  constructor(query) {
    this.words = query.normalize().toLowerCase().split(/\s+/).filter(Boolean);
  }

  /** @param {string} text @returns {boolean} */
  matchesText(text) {
    const lower = text.toLowerCase();
    return this.words.every((word) => lower.includes(word));
  }

  /** @param {number} rank @returns {boolean} */
  matches(rank) {
    return this.words.every((word) => searchTexts()[rank].includes(word));
  }
}
