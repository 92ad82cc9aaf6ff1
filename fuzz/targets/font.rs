//! libFuzzer on [`lodestone_fuzz::font`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("font"), |bytes: &[u8]| {
    lodestone_fuzz::font(bytes);
});
