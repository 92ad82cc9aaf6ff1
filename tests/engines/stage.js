// Runs in the browser: draws models with three.js, set up as docs/other-engines.md says.

import * as THREE from "three";
import { RoomEnvironment } from "three/addons/environments/RoomEnvironment.js";
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js";
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js";
import { KTX2Loader } from "three/addons/loaders/KTX2Loader.js";

/**
 * A file at a place, and a moment of the clip whose name ends in `clip`.
 * @typedef {{ url: string, position?: number[], yaw?: number, scale?: number }} Place
 * @typedef {Place & { clip?: string, time?: number }} Actor
 */

const renderer = new THREE.WebGLRenderer({ antialias: true, preserveDrawingBuffer: true });
const ktx2 = new KTX2Loader().setTranscoderPath("/three/examples/jsm/libs/basis/");
const manager = new THREE.LoadingManager().addHandler(/\.ktx2$/, ktx2.detectSupport(renderer));
const loader = new GLTFLoader(manager).setKTX2Loader(ktx2).setMeshoptDecoder(MeshoptDecoder);
const generator = new THREE.PMREMGenerator(renderer);
const environment = generator.fromScene(new RoomEnvironment(), 0, 0.1, 100, { size: 64 }).texture;

/** @param {Actor[]} actors */
async function stage(actors) {
  const scene = new THREE.Scene();
  for (const { url, position = [0, 0, 0], yaw = 0, scale = 1, clip, time = 0 } of actors) {
    const gltf = await loader.loadAsync(url);
    gltf.scene.position.fromArray(position);
    gltf.scene.rotation.y = THREE.MathUtils.degToRad(yaw);
    gltf.scene.scale.setScalar(scale);
    scene.add(gltf.scene);
    if (clip === undefined) continue;
    const found = gltf.animations.find(({ name }) => name.endsWith(clip));
    if (!found) throw new Error(`${url} has no clip ${clip}`);
    const mixer = new THREE.AnimationMixer(gltf.scene);
    mixer.clipAction(found).play();
    mixer.update(time);
  }
  // The cook changes the unit of Blender's lights, so both sides get the same ones instead.
  scene.traverse((object) => {
    if (object instanceof THREE.Light) object.layers.disableAll();
  });
  const sun = new THREE.DirectionalLight(0xffffff, 1.5);
  sun.position.set(1, 2, 1.5);
  scene.add(sun).updateMatrixWorld(true);
  return Object.assign(scene, { environment, environmentIntensity: 0.6 });
}

/**
 * Draws `source` and each of `cooked` from one place. Returns a strip of the pictures as a PNG, and
 * how far each is from the first, in levels of 255 over the pixels that either covers.
 * @param {Actor[]} source
 * @param {Actor[]} cooked
 * @param {number} side Of each picture, in pixels.
 */
export async function compare(source, cooked, side) {
  renderer.setSize(side, side);
  const scenes = [await stage(source)];
  for (const actor of cooked) scenes.push(await stage([actor]));
  const bounds = new THREE.Box3().setFromObject(scenes[0], true);
  const { center, radius } = bounds.getBoundingSphere(new THREE.Sphere());
  const camera = new THREE.PerspectiveCamera(30, 1, radius, radius * 6);
  camera.position.set(0.5, 0.4, 1).setLength(radius * 3.5);
  camera.position.add(center);
  camera.lookAt(center);

  const strip = pictureStrip(side, scenes.length);
  const pictures = scenes.map((scene, index) => {
    scene.background = new THREE.Color(0x304050);
    renderer.render(scene, camera);
    return strip.draw(renderer.domElement, index);
  });
  const differences = pictures.slice(1).map((picture) => meanDifference(pictures[0], picture));
  return { differences, png: strip.png() };
}

/**
 * Draws a baked scene, set up by the lines from the docs, beside the viewer's picture of it.
 * @param {string} url
 * @param {string} lines
 * @param {{ url: string, position: number[] }} reference
 */
export async function compareBaked(url, lines, reference) {
  const gltf = await loader.loadAsync(url);
  await new Function("THREE", "ktx2", "gltf", "url", `return (async () => {${lines}})()`)(
    THREE,
    ktx2,
    gltf,
    url,
  );
  const expected = await createImageBitmap(await (await fetch(reference.url)).blob());
  const side = expected.width;
  const camera = new THREE.PerspectiveCamera(60, 1, 0.05, 100);
  camera.position.fromArray(reference.position);
  renderer.setSize(side, side);
  renderer.render(new THREE.Scene().add(gltf.scene), camera);

  const strip = pictureStrip(side, 2);
  const [one, other] = [expected, renderer.domElement].map(strip.draw);
  return { difference: meanDifference(one, other), png: strip.png() };
}

/**
 * A row of square pictures.
 * @param {number} side
 * @param {number} count
 */
function pictureStrip(side, count) {
  const size = { width: side * count, height: side };
  const canvas = Object.assign(document.createElement("canvas"), size);
  const strip = canvas.getContext("2d");
  if (!strip) throw new Error("there is no 2D canvas");
  return {
    /** @type {(picture: CanvasImageSource, index: number) => Uint8ClampedArray} */
    draw: (picture, index) => {
      strip.drawImage(picture, index * side, 0);
      return strip.getImageData(index * side, 0, side, side).data;
    },
    png: () => canvas.toDataURL().split(",")[1],
  };
}

/**
 * Not a number if neither picture shows anything.
 * @param {Uint8ClampedArray} one
 * @param {Uint8ClampedArray} other
 */
function meanDifference(one, other) {
  let [sum, count] = [0, 0];
  for (let pixel = 0; pixel < one.length; pixel += 4) {
    const channels = [pixel, pixel + 1, pixel + 2];
    if (channels.every((at) => one[at] === one[at % 4] && other[at] === one[at % 4])) continue;
    for (const at of channels) sum += Math.abs(one[at] - other[at]);
    count += 3;
  }
  return sum / count;
}
