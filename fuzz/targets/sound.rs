//! libFuzzer on [`lodestone_fuzz::sound`].

#![no_main]

libfuzzer_sys::fuzz_target!(init: lodestone_fuzz::sow("sound"), |bytes: &[u8]| {
    lodestone_fuzz::sound(bytes);
});
