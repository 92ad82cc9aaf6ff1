//! libFuzzer on [`lodestone_fuzz::patch`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("patch"), |bytes: &[u8]| {
    lodestone_fuzz::patch(bytes);
});
