//! libFuzzer on [`lodestone_fuzz::accessors`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("accessors"), |bytes: &[u8]| {
    lodestone_fuzz::accessors(bytes);
});
