//! libFuzzer on [`lodestone_fuzz::edits`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("edits"), |bytes: &[u8]| {
    lodestone_fuzz::edits(bytes);
});
