//! libFuzzer on [`lodestone_fuzz::drawing`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("drawing"), |bytes: &[u8]| {
    lodestone_fuzz::drawing(bytes);
});
