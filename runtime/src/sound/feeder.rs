//! The worker's side of a stream: decodes the next frames into its ring.

use std::sync::Arc;

use lodestone_audio::Decoder;
use lodestone_formats::Span;

use super::{Sound, ring::Ring};
use crate::Result;

/// The most frames that one task decodes, so that it is short enough for a browser's frame.
pub(super) const TASK_FRAMES: u32 = 8192;

/// The most times that one task goes back to the start of a streamed loop, which is costly.
const TASK_SEEKS: u32 = 2;

pub(super) struct Feeder {
    sound: Arc<Sound>,
    loops: bool,
    /// The ring's run that is being written, and the sound's frame that comes next.
    run: u32,
    position: u32,
    /// Made when a streamed sound is first read.
    decoder: Option<Decoder>,
    /// The page after which the source has yet to be read ahead.
    newest_page: Option<Span>,
}

impl Feeder {
    pub fn new(sound: Arc<Sound>, loops: bool) -> Self {
        Self { sound, loops, run: 0, position: 0, decoder: None, newest_page: None }
    }

    /// Goes on from the same position in another version of the sound.
    pub fn replace_sound(&mut self, sound: Arc<Sound>) {
        (self.sound, self.decoder, self.newest_page) = (sound, None, None);
    }

    /// Writes up to [`TASK_FRAMES`]. After a failure it can be called again, and nothing is lost.
    pub fn feed(&mut self, ring: &Ring) -> Result<()> {
        let wanted = ring.wanted();
        if wanted.run != self.run {
            (self.run, self.position) = (wanted.run, wanted.frames);
        }
        let (mut room, mut seeks) = (ring.room(self.run).min(TASK_FRAMES), 0);
        while room > 0 && seeks < TASK_SEEKS {
            let Some(end) = self.next_end() else {
                ring.write(self.run, None);
                break;
            };
            let (sound, position) = (&self.sound, self.position);
            let most = room.min(end - position);
            let samples = if let Some(samples) = sound.samples() {
                &samples[position as usize * ring.channels..][..most as usize * ring.channels]
            } else {
                let decoder = match &mut self.decoder {
                    Some(decoder) => decoder,
                    none => none.insert(Decoder::new(sound.descriptor.clone())?),
                };
                if decoder.position() != position {
                    decoder.seek(position);
                    seeks += 1;
                }
                decoder.read(most, |span| {
                    self.newest_page = Some(span);
                    sound.read_page(span)
                })?
            };
            ring.write(self.run, Some((position, samples)));
            let frames = (samples.len() / ring.channels) as u32;
            (self.position, room) = (position + frames, room - frames);
        }

        // A source that answers "not yet" is asked again. Any other failure shows when its page is due.
        self.newest_page.take_if(|&mut page| self.sound.read_ahead_of(page).is_ok());
        Ok(())
    }

    /// Goes to the loop's start if that is due. Returns the frame up to which it can then play straight
    /// on, or `None` if it has ended.
    fn next_end(&mut self) -> Option<u32> {
        let frames = self.sound.frames();
        if !self.loops || frames == 0 {
            return (self.position < frames).then_some(frames);
        }
        let repeated = self.sound.loop_frames().unwrap_or(0..frames);
        if self.position == repeated.end || self.position >= frames {
            self.position = repeated.start;
        }
        // After a seek beyond the loop, the rest of the sound plays first.
        Some(if self.position < repeated.end { repeated.end } else { frames })
    }
}
