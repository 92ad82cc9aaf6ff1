//! Decodes sounds for the audio crate that a game plays them with.
//!
//! Principles:
//!
//! - Workers do all reading and decoding. A short [`Sound`] is decoded as it loads, and a long one in
//!   pieces, a little ahead of where its [`SoundStream`] plays.
//! - The audio thread only copies, from a [`SoundOutput`]. It never waits, locks, allocates or frees.
//! - Samples are `f32`s of about ±1, interleaved, with the channels in the order of a WAV file. A *frame*
//!   is one sample of each channel.
//!
//! ```no_run
//! use lodestone_runtime::{Assets, sound::{Sound, SoundStream}};
//!
//! let assets = Assets::open("assets-built/desktop")?;
//! let theme = assets.load::<Sound>("sounds/theme.ogg");
//! theme.wait()?;
//! let (mut music, mut output) = SoundStream::looping(&theme)?;
//! let audio_callback = move |buffer: &mut [f32]| output.read(buffer);
//! loop {
//!     assets.update();
//!     music.update()?;
//! }
//! # Ok::<(), lodestone_runtime::Error>(())
//! ```

mod asset;
mod feeder;
mod ring;
mod stream;

pub use lodestone_audio::{StandardFile, standard_file, wav_file};

pub use self::{
    asset::Sound,
    stream::{SoundOutput, SoundStream},
};
