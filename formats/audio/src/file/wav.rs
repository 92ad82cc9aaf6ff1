//! The header of a 16-bit WAV file.

use lodestone_formats::{FormatError, bytemuck::cast_slice, sound::Sound};

/// `KSDATAFORMAT_SUBTYPE_PCM`, as four words.
const PCM_GUID: [u32; 4] = [1, 0x0010_0000, 0xAA00_0080, 0x719B_3800];

/// All that comes before the samples.
pub(super) fn header(sound: &Sound) -> Result<Vec<u8>, FormatError> {
    let Sound { channels, sample_rate, .. } = *sound;
    let pair = |low: u32, high: u32| low | high << 16;

    // Only the extensible format can say which speakers more than two channels are for.
    let is_extensible = channels > 2;
    let tag = if is_extensible { 0xFFFE } else { 1 };
    let mut format =
        vec![pair(tag, channels), sample_rate, sample_rate * channels * 2, pair(channels * 2, 16)];
    if is_extensible {
        format.extend([pair(22, 16), sound.speakers]);
        format.extend(PCM_GUID);
    }
    let mut chunks = chunk(b"fmt ", &format);

    if let Some(frames) = &sound.loop_frames {
        let (nanoseconds, middle_c) = (1_000_000_000 / sample_rate, 60);
        let sampler = [0, 0, nanoseconds, middle_c, 0, 0, 0, 1, 0];
        let endless_loop = [0, 0, frames.start, frames.end - 1, 0, 0];
        chunks.extend(chunk(b"smpl", &[&sampler[..], &endless_loop].concat()));
    }

    let riff_len = u32::try_from(12 + chunks.len() as u64 + sound.samples() * 2)
        .map_err(|_| FormatError::TooLarge("a WAV file holds at most 4 GiB".into()))?;
    let [riff_len, data_len] = [riff_len, sound.samples() as u32 * 2].map(u32::to_le_bytes);
    Ok([&b"RIFF"[..], &riff_len, b"WAVE", &chunks, b"data", &data_len].concat())
}

fn chunk(id: &[u8; 4], words: &[u32]) -> Vec<u8> {
    [id, &(size_of_val(words) as u32).to_le_bytes(), cast_slice(words)].concat()
}
