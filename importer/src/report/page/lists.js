// The views that are tables: assets, jobs, duplicates, unused sources and warnings.

import { assets, duplicates, everyAsset, facts, isOneBlob, unused } from "./data.js";
import {
  assetLink,
  choice,
  formatBytes,
  formatCount,
  kindLabelOf,
  make,
  meter,
  nameLink,
  table,
} from "./dom.js";

/** @typedef {import("./data.js").Search} Search */

/** How many names a group of duplicates shows. */
const MOST_TWINS = 8;

let assetOrder = "size";

/** @type {() => Node[]} */
const noHistory = () => [
  make("p", "", "Unknown: the cache does not hold this build's cook. Cook here, and report again."),
];

/** @type {(seconds: number) => string} */
function formatSeconds(seconds) {
  if (seconds === 0) return "unknown";
  return seconds < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(2)} s`;
}

/** @type {(search: Search, redraw: () => void) => Node[]} */
export function assetsView(search, redraw) {
  const ranks = everyAsset.filter((rank) => search.matches(rank));
  if (assetOrder === "size") ranks.sort((a, b) => assets.stored[b] - assets.stored[a]);
  const sortBy = choice("Sort by", ["size", "name"], assetOrder, (option) => {
    assetOrder = option;
    redraw();
  });
  return [
    make("div", "toolbar", make("span", "dim", `${formatCount(ranks.length)} assets`), sortBy),
    table(ranks, [
      { title: "Asset", cell: (rank) => assetLink(rank), width: "55%" },
      { title: "Kind", cell: kindLabelOf },
      { title: "Stored", cell: (rank) => formatBytes(assets.stored[rank]), isNumber: true },
      { title: "Uncompressed", cell: (rank) => formatBytes(assets.bytes[rank]), isNumber: true },
      { title: "Needs", cell: (rank) => formatCount(assets.edgeCount[rank]), isNumber: true },
    ]),
  ];
}

/** @type {(search: Search) => Node[]} */
export function jobsView(search) {
  if (!facts.history) return noHistory();
  const { jobs, jobTotals } = facts.history;
  const totals = Object.entries(jobTotals).sort(([, a], [, b]) => b[1] - a[1]);
  const rows = jobs.filter((job) => search.matchesText(`${job.name}\n${job.kind}`));
  return [
    make("p", "", "Each job's time from start to end, when it last ran, beside other jobs."),
    table(totals, [
      { title: "Kind of job", cell: ([kind]) => kind },
      { title: "Jobs", cell: ([, [count]]) => formatCount(count), isNumber: true },
      { title: "In all", cell: ([, [, seconds]]) => formatSeconds(seconds), isNumber: true },
      { title: "", cell: ([, [, seconds]]) => meter(seconds / totals[0][1][1]), width: "30%" },
    ]),
    make("h2", "", "The slowest"),
    table(rows, [
      { title: "For", cell: (job) => nameLink(job.name) },
      { title: "Job", cell: (job) => job.kind },
      { title: "Time", cell: (job) => formatSeconds(job.seconds), isNumber: true },
      { title: "", cell: (job) => meter(job.seconds / jobs[0].seconds), width: "30%" },
    ]),
  ];
}

/** @type {(search: Search) => Node[]} */
export function duplicatesView(search) {
  /** @type {(group: number[]) => Node} */
  const names = (group) => {
    const lines = group.slice(0, MOST_TWINS).map((rank) => make("div", "", assetLink(rank)));
    const more = group.length - MOST_TWINS;
    return make("div", "dim", ...lines, more > 0 ? `and ${formatCount(more)} more` : "");
  };
  const groups = duplicates().filter((group) => group.some((rank) => search.matches(rank)));
  return [
    make("p", "", "Equal assets, which are stored once, and equal files that cook differently."),
    table(groups, [
      { title: "Assets", cell: names, width: "60%" },
      { title: "Kind", cell: (group) => kindLabelOf(group[0]) },
      {
        title: "Stored",
        cell: (group) => (isOneBlob(group) ? "once" : make("span", "bad", "apart")),
      },
      { title: "Copies", cell: (group) => formatCount(group.length), isNumber: true },
      { title: "Each", cell: (group) => formatBytes(assets.stored[group[0]]), isNumber: true },
    ]),
  ];
}

/** @type {(search: Search) => Node[]} */
export function unusedView(search) {
  const rows = unused().filter((row) => search.matches(row.asset));
  const leftOut = (facts.history?.leftOut ?? []).filter(([name]) => search.matchesText(name));
  leftOut.sort((a, b) => b[1] - a[1]);
  const skipped = Object.entries(facts.history?.skipped ?? {});
  /** @type {Node[]} */
  const nodes = [];
  if (leftOut.length > 0) {
    /** @type {import("./dom.js").Column<[string, number]>[]} */
    const columns = [
      { title: "Source", cell: ([name]) => nameLink(name) },
      { title: "Uncompressed", cell: ([, bytes]) => formatBytes(bytes), isNumber: true },
    ];
    const note = "No root reaches these sources, so they are cooked and not shipped.";
    nodes.push(make("h2", "", "Left out"), make("p", "", note), table(leftOut, columns, false));
  }
  if (skipped.length > 0) {
    const counts = skipped.map(([extension, count]) => `${formatCount(count)} ${extension}`);
    nodes.push(make("h2", "", "Files of no known kind"), make("p", "name", counts.join(", ")));
  }
  return [
    ...nodes,
    make("h2", "", "Shipped, and used by no other asset"),
    make("p", "", "Only code that loads them by name can need them. Scenes are not listed."),
    table(rows, [
      { title: "Source", cell: (row) => assetLink(row.asset, row.source), width: "60%" },
      { title: "Kind", cell: (row) => kindLabelOf(row.asset) },
      { title: "Stored", cell: (row) => formatBytes(row.bytes), isNumber: true },
    ]),
  ];
}

/** @type {(search: Search) => Node[]} */
export function warningsView(search) {
  if (!facts.history) return noHistory();
  const rows = facts.history.warnings.filter(({ code, source, message }) =>
    search.matchesText(`${code}\n${source}\n${message}`),
  );
  return [
    table(rows, [
      { title: "Source", cell: (warning) => nameLink(warning.source), width: "28%" },
      { title: "Code", cell: (warning) => make("span", "number", warning.code) },
      { title: "Message", cell: (warning) => make("span", "name", warning.message) },
    ]),
  ];
}
