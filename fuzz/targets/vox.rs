//! libFuzzer on [`lodestone_fuzz::vox`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("vox"), |bytes: &[u8]| {
    lodestone_fuzz::vox(bytes);
});
