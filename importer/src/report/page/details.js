// The pane that shows one asset, with its dependencies in both directions.

import {
  assets,
  everyAsset,
  factOf,
  facts,
  firstTwin,
  neededBy,
  needs,
  reachedBytes,
  sourceOf,
  tableOf,
} from "./data.js";
import { assetLink, formatBytes, formatCount, kindLabelOf, make, paged } from "./dom.js";
import { drawFact, hasPictures, picture } from "./kinds.js";

/** @type {(title: string, edges: import("./data.js").Edge[]) => HTMLElement} */
function links(title, edges) {
  const list = make("div", "");
  /** @type {(edge: import("./data.js").Edge) => Node} */
  const line = ({ asset, streamed }) =>
    make("div", "", assetLink(asset), make("span", "dim", streamed ? " streamed" : ""));
  const heading = make("h2", "", `${title} (${formatCount(edges.length)})`);
  return make("section", "", heading, list, paged(list, edges, line, false));
}

/** @type {(label: string, value: Node | string) => HTMLElement} */
const field = (label, value) => make("tr", "", make("th", "", label), make("td", "", value));

/** @type {(rank: number) => Node[]} */
export function detailsOf(rank) {
  const kind = tableOf(rank);
  const fields = make(
    "table",
    "",
    field("Kind", kindLabelOf(rank)),
    field("Stored", formatBytes(assets.stored[rank])),
    field("Uncompressed", formatBytes(assets.bytes[rank])),
    field("With all it needs", formatBytes(reachedBytes(rank))),
  );
  /** @type {Node[]} */
  const nodes = [make("h2", "name", assets.name[rank])];
  if (kind && hasPictures(kind)) nodes.push(picture(rank));
  nodes.push(fields);
  for (const label of kind?.labels ?? []) {
    const fact = factOf(rank, label);
    // A chart needs the pane's whole width.
    if (Array.isArray(fact)) nodes.push(make("h2", "", label), make("div", "", drawFact(fact)));
    else if (fact !== null && fact !== undefined) fields.append(field(label, drawFact(fact)));
  }
  for (const { source, code, message } of facts.history?.warnings ?? []) {
    if (source === sourceOf(rank)) {
      nodes.push(make("p", "name", make("span", "bad", `${code}: `), message));
    }
  }
  nodes.push(links("Needs", needs(rank)), links("Needed by", neededBy(rank)));
  const twins = everyAsset.filter(
    (other) => other !== rank && firstTwin(other) === firstTwin(rank),
  );
  if (twins.length > 0) {
    const edges = twins.map((asset) => ({ asset, streamed: false }));
    nodes.push(links("Same bytes as", edges));
  }
  return nodes;
}
