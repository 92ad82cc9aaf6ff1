//! Skims WGSL line by line, for the two things that must be known before naga sees it.

use crate::{Error, Result};

/// naga limits how deep brackets nest, but recurses without limit along `a + b + …` and `else if`.
const MAX_CHAIN: usize = 2000;

#[derive(Default)]
pub(super) struct Skimmer {
    /// In WGSL, block comments nest.
    open_comments: usize,
    operators: usize,
    branches: usize,
}

impl Skimmer {
    pub fn is_in_comment(&self) -> bool {
        self.open_comments > 0
    }

    /// Fails if the code so far has a chain that could overflow naga's stack.
    pub fn feed(&mut self, line: &str) -> Result<()> {
        let mut rest = line.as_bytes();
        while !rest.is_empty() {
            let mut step = 1;
            match rest {
                [b'/', b'*', ..] => (self.open_comments, step) = (self.open_comments + 1, 2),
                [b'*', b'/', ..] if self.is_in_comment() => {
                    (self.open_comments, step) = (self.open_comments - 1, 2);
                }
                _ if self.is_in_comment() => {}
                [b'/', b'/', ..] => break,
                [b';' | b'{' | b',', ..] => self.operators = 0,
                [b'e', b'l', b's', b'e', ..] => self.branches += 1,
                _ => self.operators += usize::from(b"+-*/%&|^<>.[!~".contains(&rest[0])),
            }
            if self.operators.max(self.branches) > MAX_CHAIN {
                let message = format!(
                    "a shader may have {MAX_CHAIN} operators in one expression and {MAX_CHAIN} `else`s"
                );
                return Err(Error::new("too-large", message).help("use `let`, a loop or `switch`"));
            }
            rest = &rest[step..];
        }
        Ok(())
    }
}
