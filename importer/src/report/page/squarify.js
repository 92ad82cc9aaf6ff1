// The squarified treemap layout of Bruls, Huizing and van Wijk.

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/**
 * Divides `box` into boxes whose areas go as `sizes`, which are positive and sorted, largest first.
 * @param {number[]} sizes
 * @param {Box} box
 * @returns {Box[]}
 */
export function squarify(sizes, box) {
  const scale = (box.width * box.height) / sizes.reduce((sum, size) => sum + size, 0);
  const areas = sizes.map((size) => size * scale);
  /** @type {Box[]} */
  const boxes = [];
  let { x, y, width, height } = box;
  while (boxes.length < areas.length) {
    // A row lies along the shorter side, and grows for as long as that makes its boxes squarer.
    const side = Math.min(width, height);
    const start = boxes.length;
    /** @type {(sum: number, last: number) => number} */
    const worstRatio = (sum, last) =>
      Math.max((side / sum) ** 2 * areas[start], (sum / side) ** 2 / areas[last]);
    let [end, sum] = [start + 1, areas[start]];
    while (end < areas.length && worstRatio(sum + areas[end], end) <= worstRatio(sum, end - 1)) {
      sum += areas[end++];
    }

    const [depth, isColumn] = [sum / side, width >= height];
    let along = 0;
    for (const area of areas.slice(start, end)) {
      const length = area / depth;
      boxes.push(
        isColumn
          ? { x, y: y + along, width: depth, height: length }
          : { x: x + along, y, width: length, height: depth },
      );
      along += length;
    }
    if (isColumn) [x, width] = [x + depth, width - depth];
    else [y, height] = [y + depth, height - depth];
  }
  return boxes;
}
