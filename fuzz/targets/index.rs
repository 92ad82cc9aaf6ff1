//! libFuzzer on [`lodestone_fuzz::index`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("index"), |bytes: &[u8]| {
    lodestone_fuzz::index(bytes);
});
