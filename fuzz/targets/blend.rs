//! libFuzzer on [`lodestone_fuzz::blend`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("blend"), |bytes: &[u8]| {
    lodestone_fuzz::blend(bytes);
});
