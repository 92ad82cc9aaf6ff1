// The frame of the page: the tabs, the search box and the details pane.

import { duplicates, everyAsset, facts, Search, shippedBytes, unused } from "./data.js";
import { detailsOf } from "./details.js";
import { button, byId, formatBytes, formatCount, make } from "./dom.js";
import { kindView } from "./kinds.js";
import { assetsView, duplicatesView, jobsView, unusedView, warningsView } from "./lists.js";
import { sizesView } from "./treemap.js";

/**
 * @typedef {object} View
 * @property {string} title
 * @property {(search: Search, redraw: () => void) => Node[]} draw
 * @property {number} [count]
 */

/** @type {View[]} */
const VIEWS = [
  { title: "Sizes", draw: sizesView },
  { title: "Assets", draw: assetsView, count: everyAsset.length },
  ...facts.kinds.map((kind) => ({
    title: kind.title,
    draw: kindView(kind),
    count: kind.rows.length,
  })),
  { title: "Jobs", draw: jobsView },
  { title: "Duplicates", draw: duplicatesView, count: duplicates().length },
  {
    title: "Unused",
    draw: unusedView,
    count: unused().length + (facts.history?.leftOut.length ?? 0),
  },
  { title: "Warnings", draw: warningsView, count: facts.history?.warnings.length },
];

/** How long typing must pause before the search runs, in milliseconds. */
const TYPING_PAUSE = 80;

const searchBox = /** @type {HTMLInputElement} */ (byId("search"));
const detailsPane = byId("details");

/** The view is kept in the address, so that it can be linked to. @type {(view: View) => string} */
const hashOf = (view) => `#${encodeURIComponent(view.title.toLowerCase())}`;

const tabs = VIEWS.map((view) => {
  const count = view.count === undefined ? "" : ` ${formatCount(view.count)}`;
  const open = () => {
    location.hash = hashOf(view);
  };
  return button("", open, view.title, make("span", "dim", count));
});

/** @type {() => void} */
function drawView() {
  const shown = VIEWS.find((view) => hashOf(view) === location.hash) ?? VIEWS[0];
  tabs.forEach((tab, index) => {
    tab.ariaCurrent = String(VIEWS[index] === shown);
  });
  byId("view").replaceChildren(...shown.draw(new Search(searchBox.value), drawView));
  byId("view").scrollTop = 0;
}

/** @type {() => void} */
function closeDetails() {
  detailsPane.hidden = true;
}

document.addEventListener("asset", (event) => {
  const close = button("close", closeDetails, "×");
  close.ariaLabel = "Close";
  const rank = /** @type {CustomEvent<number>} */ (event).detail;
  detailsPane.replaceChildren(close, ...detailsOf(rank));
  detailsPane.hidden = false;
  detailsPane.scrollTop = 0;
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeDetails();
  if (event.key === "/" && document.activeElement !== searchBox) {
    event.preventDefault();
    searchBox.focus();
  }
});
let typingTimer = 0;
searchBox.addEventListener("input", () => {
  clearTimeout(typingTimer);
  typingTimer = window.setTimeout(drawView, TYPING_PAUSE);
});
window.addEventListener("hashchange", drawView);

const buildBytes = everyAsset.reduce((sum, rank) => sum + shippedBytes(rank), 0);
document.title = `${facts.platform} · Lodestone report`;
byId("title").textContent = `Build for ${facts.platform}`;
byId("summary").textContent = [
  `${formatCount(everyAsset.length)} assets`,
  formatBytes(buildBytes),
  `identity ${facts.identity.slice(0, 12)}`,
].join(" · ");
byId("tabs").append(...tabs);
drawView();
