//! One result of a benchmark: a line as it runs, and a row of the table that `scripts/bench` prints.

use std::{env, fs::OpenOptions, io::Write};

/// A measurement, alone or beside a peer's.
#[must_use = "end with `at_most`, `at_least` or `record`"]
pub struct Figure {
    what: String,
    ours: f64,
    unit: &'static str,
    peer: String,
    /// What the target applies to, and its unit.
    result: (f64, String),
}

impl Figure {
    /// Lodestone's measurement.
    pub fn new(what: impl Into<String>, ours: f64, unit: &'static str) -> Self {
        Self {
            what: what.into(),
            ours,
            unit,
            peer: String::new(),
            result: (ours, format!(" {unit}")),
        }
    }

    /// The result is ours over the peer's.
    pub fn over(self, peer: &str, theirs: f64) -> Self {
        let result = (self.ours / theirs, "×".into());
        self.beside(peer, theirs, result)
    }

    /// The result is the peer's time over ours.
    pub fn faster_than(self, peer: &str, theirs: f64) -> Self {
        let result = (theirs / self.ours, "× as fast".into());
        self.beside(peer, theirs, result)
    }

    /// The result is ours less the peer's.
    pub fn minus(self, peer: &str, theirs: f64) -> Self {
        let result = (self.ours - theirs, format!(" {}", self.unit));
        self.beside(peer, theirs, result)
    }

    fn beside(self, peer: &str, theirs: f64, result: (f64, String)) -> Self {
        let peer = format!("{peer}: {} {}", digits(theirs), self.unit);
        Self { peer, result, ..self }
    }

    /// Records a result that should not exceed `target`.
    pub fn at_most(self, target: f64) {
        let verdict = verdict(self.result.0 <= target);
        self.row(&format!("{verdict}: at most {target}"));
    }

    /// Records a result that should reach `target`.
    pub fn at_least(self, target: f64) {
        let verdict = verdict(self.result.0 >= target);
        self.row(&format!("{verdict}: at least {target}"));
    }

    /// Records a result that has no target.
    pub fn record(self) {
        self.row("");
    }

    fn row(self, target: &str) {
        let ours = format!("{} {}", digits(self.ours), self.unit);
        let result = if self.peer.is_empty() {
            String::new()
        } else {
            digits(self.result.0) + &self.result.1
        };
        row([&self.what, &ours, &self.peer, &result, target]);
    }
}

/// Records what the next figures are of.
pub fn heading(text: &str) {
    row([&format!("*{text}*"), "", "", "", ""]);
}

/// Records that a benchmark could not run here.
pub fn not_run(what: &str, why: &str) {
    row([what, "not run", why, "", ""]);
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// Four digits, and none after the point from 1,000 up.
fn digits(value: f64) -> String {
    let whole = value.abs().max(1.0).log10() as usize + 1;
    format!("{value:.*}", 4usize.saturating_sub(whole))
}

fn row(cells: [&str; 5]) {
    let cells = cells.map(str::trim_end);
    let filled: Vec<_> = cells.into_iter().filter(|it| !it.is_empty()).collect();
    println!("  {}", filled.join("; "));
    if let Some(path) = env::var_os("LODESTONE_FIGURES") {
        let table = OpenOptions::new().append(true).create(true).open(path);
        writeln!(table.unwrap(), "| {} |", cells.join(" | ")).unwrap();
    }
}
