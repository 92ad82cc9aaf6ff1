//! The sound device. Nothing here is particular to Lodestone.
//!
//! A game would use `cpal` everywhere. On Linux that needs ALSA's headers to build, so this example opens
//! ALSA's library when it starts instead, and builds on any machine.

use lodestone_game::{Mixer, Result};

/// Plays for as long as the result is kept. `mixer` is called only if there is a device.
#[cfg(not(target_os = "linux"))]
pub fn open(mixer: impl FnOnce() -> Mixer) -> Result<cpal::Stream> {
    use cpal::traits::{DeviceTrait, HostTrait, StreamTrait};

    let device = cpal::default_host().default_output_device().ok_or("there is no sound device")?;
    let buffer_size = cpal::BufferSize::Default;
    let config = cpal::StreamConfig { channels: 2, sample_rate: Mixer::RATE, buffer_size };
    let mut mixer = mixer();
    let mix = move |buffer: &mut [f32], _: &_| mixer.mix(buffer);
    let stream = device.build_output_stream(config, mix, |error| eprintln!("{error}"), None)?;
    stream.play()?;
    Ok(stream)
}

/// Plays until the program ends. `mixer` is called only if there is a device.
#[cfg(target_os = "linux")]
pub fn open(mixer: impl FnOnce() -> Mixer) -> Result<std::thread::JoinHandle<()>> {
    let (device, mut mixer) = (alsa::Device::open()?, mixer());
    Ok(std::thread::spawn(move || {
        let mut buffer = [0.0; 2 * 512];
        while device.write(&buffer) {
            mixer.mix(&mut buffer);
        }
    }))
}

#[cfg(target_os = "linux")]
mod alsa {
    use std::ffi::{c_char, c_int, c_long, c_uint, c_ulong, c_void};

    use libloading::Library;

    use super::{Mixer, Result};

    type Pcm = *mut c_void;
    type Open = unsafe extern "C" fn(*mut Pcm, *const c_char, c_int, c_int) -> c_int;
    type SetParams =
        unsafe extern "C" fn(Pcm, c_int, c_int, c_uint, c_uint, c_int, c_uint) -> c_int;
    type Write = unsafe extern "C" fn(Pcm, *const f32, c_ulong) -> c_long;
    type Recover = unsafe extern "C" fn(Pcm, c_int, c_int) -> c_int;

    const PLAYBACK: c_int = 0;
    const FLOAT_LE: c_int = 14;
    const INTERLEAVED: c_int = 3;
    const LATENCY_MICROSECONDS: c_uint = 50_000;

    pub struct Device {
        pcm: Pcm,
        write: Write,
        recover: Recover,
    }

    // SAFETY: a PCM handle may be used from any one thread.
    unsafe impl Send for Device {}

    impl Device {
        pub fn open() -> Result<Self> {
            // SAFETY: the signatures are those of <alsa/pcm.h>, and the library is never unloaded.
            unsafe {
                let library = Box::leak(Box::new(Library::new("libasound.so.2")?));
                let open = library.get::<Open>(b"snd_pcm_open")?;
                let set = library.get::<SetParams>(b"snd_pcm_set_params")?;
                let mut pcm = std::ptr::null_mut();
                if open(&mut pcm, c"default".as_ptr(), PLAYBACK, 0) < 0
                    || set(pcm, FLOAT_LE, INTERLEAVED, 2, Mixer::RATE, 1, LATENCY_MICROSECONDS) < 0
                {
                    return Err("there is no sound device".into());
                }
                let write = *library.get(b"snd_pcm_writei")?;
                Ok(Self { pcm, write, recover: *library.get(b"snd_pcm_recover")? })
            }
        }

        /// Waits until the device has room for these stereo frames. Returns false once it is gone.
        pub fn write(&self, samples: &[f32]) -> bool {
            // SAFETY: the handle is open, and `samples` holds that many frames.
            unsafe {
                let written =
                    (self.write)(self.pcm, samples.as_ptr(), samples.len() as c_ulong / 2);
                written >= 0 || (self.recover)(self.pcm, written as c_int, 1) == 0
            }
        }
    }
}
