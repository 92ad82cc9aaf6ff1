//! Calls libvorbis's encoder, as `build.rs` compiles it.

#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};

use lodestone_audio::vorbis_order;
use lodestone_engine::{Error, Result};

use crate::process::Audio;

type Packets = Vec<Vec<u8>>;

unsafe extern "C" {
    fn lodestone_encode_vorbis(
        channels: *const *const f32,
        channel_count: c_int,
        frames: usize,
        sample_rate: c_int,
        quality: f32,
        sink: unsafe extern "C" fn(*mut c_void, *const u8, usize),
        context: *mut c_void,
    ) -> c_int;
}

/// The identification header, the setup header, and the packets of sound. `quality` is from −1 to 10.
pub(crate) fn encode(audio: &Audio, quality: f32) -> Result<Packets> {
    let (frames, rate) = (audio.frames(), audio.sample_rate);
    let mut channels = vec![std::ptr::null(); audio.channels.len()];
    for (samples, &place) in audio.channels.iter().zip(vorbis_order(channels.len())) {
        channels[place] = samples[..frames].as_ptr();
    }
    let mut packets = Packets::new();
    // SAFETY: each channel has `frames` samples, and `keep_packet` gets the context that it expects.
    // None of the pointers is used after the call.
    let status = unsafe {
        lodestone_encode_vorbis(
            channels.as_ptr(),
            channels.len() as c_int,
            frames,
            rate as c_int,
            quality / 10.0,
            keep_packet,
            (&raw mut packets).cast(),
        )
    };
    if status != 0 {
        let message = format!("libvorbis cannot encode it at {rate} Hz (error {status})");
        return Err(Error::new("sound-unsupported", message)
            .help("give it another `sample_rate`, or `codec = \"pcm\"`"));
    }
    Ok(packets)
}

unsafe extern "C" fn keep_packet(packets: *mut c_void, bytes: *const u8, len: usize) {
    // SAFETY: `encode` passes its `Packets`, which nothing else uses, and libvorbis a whole packet.
    unsafe { (*packets.cast::<Packets>()).push(std::slice::from_raw_parts(bytes, len).into()) }
}

/// Gives `libvorbis/portable.h` the functions whose last bits differ between C libraries.
macro_rules! export_libm {
    ($($name:ident($($argument:ident),*))*) => {$(
        #[unsafe(export_name = concat!("lodestone_", stringify!($name)))]
        extern "C" fn $name($($argument: f64),*) -> f64 {
            libm::$name($($argument),*)
        }
    )*};
}

export_libm!(acos(x) atan(x) cos(x) exp(x) log(x) pow(x, y) sin(x));
