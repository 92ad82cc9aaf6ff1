//! libFuzzer on [`lodestone_fuzz::alterations`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("alterations"), |bytes: &[u8]| {
    lodestone_fuzz::alterations(bytes);
});
