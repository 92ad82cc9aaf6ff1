//! libFuzzer on [`lodestone_fuzz::blob`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("blob"), |bytes: &[u8]| {
    lodestone_fuzz::blob(bytes);
});
