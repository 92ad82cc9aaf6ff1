// The pane that shows one asset, with its dependencies in both directions.

import { fidelity, lodChain, picture } from "./cards.js";
import {
  assets,
  everyAsset,
  facts,
  firstTwin,
  meshOf,
  neededBy,
  needs,
  reachedBytes,
  sourceOf,
  textureOf,
} from "./data.js";
import { assetLink, formatBytes, formatCount, kindLabelOf, make, paged } from "./dom.js";

/** @type {(title: string, edges: import("./data.js").Edge[]) => HTMLElement} */
function links(title, edges) {
  const list = make("div", "");
  /** @type {(edge: import("./data.js").Edge) => Node} */
  const line = ({ asset, streamed }) =>
    make("div", "", assetLink(asset), make("span", "dim", streamed ? " streamed" : ""));
  const heading = make("h2", "", `${title} (${formatCount(edges.length)})`);
  return make("section", "", heading, list, paged(list, edges, line, false));
}

/** @type {(rank: number) => [string, Node | string][]} */
function fieldsOf(rank) {
  /** @type {[string, Node | string][]} */
  const fields = [
    ["Kind", kindLabelOf(rank)],
    ["Stored", formatBytes(assets.stored[rank])],
    ["Uncompressed", formatBytes(assets.bytes[rank])],
    ["With all it needs", formatBytes(reachedBytes(rank))],
  ];
  const texture = textureOf.get(rank);
  if (texture) {
    fields.push(["Format", texture.format], ["Size", texture.size.join("×")]);
    fields.push(["Mips", String(texture.mips)], ["PSNR", fidelity(texture)]);
  }
  return fields;
}

/** @type {(rank: number) => Node[]} */
export function detailsOf(rank) {
  const [texture, mesh] = [textureOf.get(rank), meshOf.get(rank)];
  const fields = fieldsOf(rank).map(([key, value]) =>
    make("tr", "", make("th", "", key), make("td", "", value)),
  );
  /** @type {Node[]} */
  const nodes = [make("h2", "name", assets.name[rank])];
  if (texture) nodes.push(picture(texture));
  nodes.push(make("table", "", ...fields));
  if (mesh) nodes.push(make("h2", "", "LODs"), lodChain(mesh));
  for (const { source, code, message } of facts.history?.warnings ?? []) {
    if (source === sourceOf(rank)) {
      nodes.push(make("p", "name", make("span", "bad", `${code}: `), message));
    }
  }
  nodes.push(links("Needs", needs(rank)), links("Needed by", neededBy(rank)));
  const twins = everyAsset.filter((it) => it !== rank && firstTwin(it) === firstTwin(rank));
  if (twins.length > 0) {
    const edges = twins.map((asset) => ({ asset, streamed: false }));
    nodes.push(links("Same bytes as", edges));
  }
  return nodes;
}
