//! Numbers as people read them.

/// With a thin gap between thousands, which no locale takes for a decimal mark.
pub fn count(number: impl TryInto<u64>) -> String {
    let digits = number.try_into().unwrap_or(u64::MAX).to_string();
    let groups = digits.as_bytes().rchunks(3).rev();
    let groups: Vec<_> = groups.map(String::from_utf8_lossy).collect();
    groups.join("\u{2009}")
}

pub fn bytes(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    match (bytes.max(1).ilog2() as usize / 10).min(UNITS.len() - 1) {
        0 => format!("{bytes} B"),
        step => {
            let scaled = bytes as f64 / (1u64 << (10 * step)) as f64;
            format!("{scaled:.1} {}", UNITS[step])
        }
    }
}

pub fn milliseconds(ms: f32) -> String {
    format!("{ms:.0$} ms", if ms < 10.0 { 2 } else { 1 })
}

/// A length in metres to three digits, with no unit.
pub fn length(metres: f32) -> String {
    let decimals =
        if metres > 0.0 { (2.0 - metres.log10().floor()).clamp(0.0, 6.0) as usize } else { 0 };
    format!("{metres:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_change_at_their_boundaries() {
        let sizes = [0, 1023, 1024, 3 << 19].map(bytes);
        assert_eq!(sizes, ["0 B", "1023 B", "1.0 KiB", "1.5 MiB"]);
        assert_eq!([999, 1000].map(count), ["999", "1\u{2009}000"]);
        let lengths = [0.0, 0.01234, 1.5, 1234.4].map(length);
        assert_eq!(lengths, ["0", "0.0123", "1.50", "1234"]);
    }
}
