//! Lodestone's streaming runtime: maps cooked builds, loads assets and draws them.
