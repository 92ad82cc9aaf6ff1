// Plays what the game mixes. The game lives on the page's thread, so each frame queues a little ahead.

/** `Mixer::RATE` in src/audio.rs. */
const RATE = 48000;
/** A frame that takes longer than this leaves a gap, and a footstep is heard this much later. */
const SECONDS_AHEAD = 0.12;

/**
 * Returns a function to call in each frame. Browsers allow sound only after a key or a touch, so
 * none is loaded before that.
 * @param {import("./game.js").Player} player
 */
export function speakers(player) {
  /** @type {AudioContext | undefined} */
  let context;
  for (const gesture of ["keydown", "pointerup"]) {
    addEventListener(gesture, () => {
      context ??= new AudioContext({ sampleRate: RATE });
      context.resume();
    });
  }

  // In whole frames of the context's clock, so that the pieces join exactly.
  let queuedUntil = 0;
  return () => {
    if (context?.state !== "running") return;
    const now = Math.ceil(context.currentTime * RATE);
    const start = queuedUntil > now ? queuedUntil : now + (SECONDS_AHEAD * RATE) / 4;
    const length = now + SECONDS_AHEAD * RATE - start;
    if (length <= 0) return;

    const samples = player.mix(length);
    const buffer = new AudioBuffer({ length, numberOfChannels: 2, sampleRate: RATE });
    for (const side of [0, 1]) {
      buffer.getChannelData(side).set(samples.filter((_, at) => at % 2 === side));
    }
    const source = new AudioBufferSourceNode(context, { buffer });
    source.connect(context.destination);
    source.start(start / RATE);
    queuedUntil = start + length;
  };
}
