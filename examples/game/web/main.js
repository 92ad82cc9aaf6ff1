// Starts the game and runs its frames. wasm-bindgen makes game.js, from src/browser.rs.

import { controls } from "./controls.js";
import init, { Player } from "./game.js";
import { speakers } from "./sound.js";

/** Beyond this, a dense screen's pixels cost more than they show. */
const MAX_PIXEL_RATIO = 2;
/** After a longer pause the game goes on from where it was. */
const MAX_FRAME_SECONDS = 0.1;

const [canvas] = document.getElementsByTagName("canvas");
const [bar] = document.getElementsByTagName("progress");
const message = /** @type {HTMLElement} */ (document.getElementById("message"));

async function play() {
  if (!isSecureContext) {
    throw new Error("This game needs WebGPU, which browsers give only to pages on https.");
  }
  if (!(await navigator.gpu?.requestAdapter())) {
    throw new Error("This game needs WebGPU, which this browser lacks or has turned off.");
  }
  await init();
  const player = await Player.start(canvas);
  const input = controls(canvas, document.getElementsByTagName("button"));
  const queueSound = speakers(player);

  let last = await new Promise(requestAnimationFrame);
  for (;;) {
    const now = await new Promise(requestAnimationFrame);
    const { walk, turn, jump, dig } = input();
    player.update(walk, turn, jump, dig, Math.min((now - last) / 1000, MAX_FRAME_SECONDS));
    last = now;
    queueSound();

    const progress = player.progress();
    bar.hidden = progress === undefined;
    bar.value = progress ?? 1;
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO);
    player.draw(Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio));
  }
}

play().catch((error) => {
  bar.hidden = true;
  message.hidden = false;
  message.textContent = error.message;
});
