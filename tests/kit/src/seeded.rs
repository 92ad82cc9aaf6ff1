//! What seeded tests share: their number of seeds, and random damage to a file.

/// How many seeds a property test runs: `usual`, unless `LODESTONE_SEEDS` says.
pub fn seeds(usual: u64) -> u64 {
    std::env::var("LODESTONE_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

/// A file that is cut short, or has a few of its bytes, words, numbers or stretches changed.
pub fn damaged(file: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    const WORDS: [u32; 8] = [0, 1, 0xFFFF, 1 << 24, 1 << 31, !0, 0x7FC0_0000, 0x7F7F_FFFF];
    const NUMBERS: [&str; 7] = ["0", "-1", "7", "65536", "4294967295", "1e38", "1e-38"];
    let mut file = file.to_vec();
    for _ in 0..random.usize(1..4) {
        if file.len() < 4 {
            break;
        }
        // Headers are at the front.
        let reach = [64, 2048, usize::MAX, usize::MAX][random.usize(..4)];
        let at = random.usize(..reach.min(file.len() - 3));
        match random.usize(..12) {
            0 => file.truncate(at),
            1 => {
                let from = random.usize(..file.len());
                let len = random.usize(..64).min(file.len() - from.max(at));
                file.copy_within(from..from + len, at);
            }
            2..5 => file[at] = random.u8(..),
            5..8 => {
                let word = WORDS[random.usize(..WORDS.len())].to_le_bytes();
                file[at & !3..][..4].copy_from_slice(&word);
            }
            _ => {
                let Some(skipped) = file[at..].iter().position(u8::is_ascii_digit) else {
                    continue;
                };
                let at = at + skipped;
                if str::from_utf8(&file).is_ok() {
                    let len = file[at..].iter().take_while(|it| it.is_ascii_digit());
                    let number = NUMBERS[random.usize(..NUMBERS.len())].bytes();
                    file.splice(at..at + len.count(), number);
                } else {
                    file[at] = random.digit(10) as u8;
                }
            }
        }
    }
    file
}
