// Reads GLB files, with meshoptimizer's own decoder for those that are compressed.

import fs from "node:fs";
import { MeshoptDecoder } from "meshoptimizer";

const MESHOPT = "EXT_meshopt_compression";
await MeshoptDecoder.ready;

/** @typedef {ReturnType<typeof readGlb>} Glb */

/** @param {string} file */
export function readGlb(file) {
  const bytes = fs.readFileSync(file);
  const end = 20 + bytes.readUInt32LE(12);
  return { bytes, json: JSON.parse(bytes.toString("utf8", 20, end)), bin: bytes.subarray(end + 8) };
}

/** @param {Glb} glb */
export const isCompressed = ({ json }) => json.extensionsUsed?.includes(MESHOPT);

/**
 * The same as a `.gltf` with no compression. The validator cannot look inside compressed buffers.
 * @param {Glb} glb
 */
export function decompressed(glb) {
  const json = structuredClone(glb.json);
  const decoded = Buffer.alloc(json.buffers[1].byteLength);
  for (const view of json.bufferViews) {
    if (!view.extensions) continue;
    const { byteOffset, byteLength, count, byteStride, mode, filter } = view.extensions[MESHOPT];
    const target = decoded.subarray(view.byteOffset, view.byteOffset + view.byteLength);
    const stored = glb.bin.subarray(byteOffset, byteOffset + byteLength);
    MeshoptDecoder.decodeGltfBuffer(target, count, byteStride, stored, mode, filter);
    delete view.extensions;
  }
  json.buffers = [glb.bin, decoded].map((bytes) => ({
    byteLength: bytes.length,
    uri: `data:application/octet-stream;base64,${bytes.toString("base64")}`,
  }));
  return Buffer.from(JSON.stringify(json));
}

/**
 * The stored bytes of all vertices, indices and morph targets.
 * @param {Glb} glb
 */
export function geometryBytes({ json }) {
  const views = new Set();
  for (const mesh of json.meshes ?? []) {
    for (const { attributes, indices, targets = [] } of mesh.primitives) {
      for (const accessor of [indices, ...[attributes, ...targets].flatMap(Object.values)]) {
        views.add(json.bufferViews[json.accessors[accessor]?.bufferView]);
      }
    }
  }
  views.delete(undefined);
  return [...views].reduce((sum, view) => sum + (view.extensions?.[MESHOPT] ?? view).byteLength, 0);
}

/**
 * The triangles that the default scene draws, without instancing.
 * @param {Glb} glb
 */
export function drawnTriangles({ json }) {
  let triangles = 0;
  const nodes = [...(json.scenes[0].nodes ?? [])];
  for (const node of nodes) {
    const { mesh, children = [] } = json.nodes[node];
    nodes.push(...children);
    for (const { indices } of json.meshes?.[mesh]?.primitives ?? []) {
      triangles += json.accessors[indices].count / 3;
    }
  }
  return triangles;
}
