//! Skims a shader line by line, for what must be known before it is parsed: where its comments are,
//! whether it imports anything, and whether it is so deep that it would overflow a stack.

use lodestone_engine::{Error, Result};

const MAX_LEN: usize = 1 << 20;
/// naga takes fewer levels than this, so the limit refuses nothing that would cook.
const MAX_NESTING: usize = 256;
/// naga limits how deep brackets nest, but recurses without limit along `a + b + …`, along
/// `else if`, and along declarations that name each other.
const MAX_CHAIN: usize = 2000;

#[derive(Default)]
pub(super) struct Skimmer {
    /// Whether it has met `::`, which only imports use.
    pub has_paths: bool,
    /// The bytes of all files so far.
    len: usize,
    /// In WGSL, block comments nest.
    open_comments: usize,
    operators: usize,
    brackets: Vec<OpenBracket>,
    /// The commas to come that end no argument, as that of `array<f32, 4>`.
    type_commas: usize,
    branches: usize,
    open_blocks: usize,
    declarations: usize,
}

/// The operators before an open bracket, and the most that any argument in it has reached.
struct OpenBracket {
    before: usize,
    most: usize,
}

impl Skimmer {
    /// The limits are for a whole shader, but a comment that is left open ends with its module.
    pub fn begin_module(&mut self) {
        self.open_comments = 0;
    }

    pub fn admit_file(&mut self, text: &str) -> Result<()> {
        self.len += text.len();
        if self.len > MAX_LEN {
            let message = format!("with its includes and imports it is over {} MiB", MAX_LEN >> 20);
            return Err(Error::new("too-large", message).help("move large tables into buffers"));
        }
        Ok(())
    }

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
                [b':', b':', ..] => self.has_paths = true,
                [b'e', b'l', b's', b'e', ..] => self.branches += 1,
                [b'a', b'r', b'r', b'a', b'y', ..] => self.type_commas += 1,
                _ => self.count(rest[0]),
            }
            if self.operators.max(self.branches).max(self.declarations) > MAX_CHAIN {
                let message = format!(
                    "a shader may have {MAX_CHAIN} operators in one expression, {MAX_CHAIN} `else`s \
                     and {MAX_CHAIN} declarations outside its functions"
                );
                return Err(Error::new("too-large", message).help("use `let`, a loop or `switch`"));
            }
            if self.brackets.len().max(self.open_blocks) > MAX_NESTING {
                let message = format!("brackets nest over {MAX_NESTING} deep");
                return Err(Error::new("too-large", message).help("use `let` or a function"));
            }
            rest = &rest[step..];
        }
        Ok(())
    }

    /// Counts the operators that are nested in one another. The arguments of a call are not.
    fn count(&mut self, byte: u8) {
        self.operators += usize::from(b"+-*/%&|^<>.[!~".contains(&byte));
        match byte {
            b'(' | b'[' => {
                let (before, most) = (self.operators, 0);
                self.brackets.push(OpenBracket { before, most });
            }
            b',' if self.type_commas > 0 => self.type_commas -= 1,
            b',' => {
                if let Some(bracket) = self.brackets.last_mut() {
                    bracket.most = bracket.most.max(self.operators);
                    self.operators = bracket.before;
                }
            }
            b')' | b']' => {
                let most = self.brackets.pop().map_or(0, |bracket| bracket.most);
                self.operators = self.operators.max(most);
            }
            b';' | b'{' => {
                (self.operators, self.type_commas) = (0, 0);
                self.brackets.clear();
                self.declarations += usize::from(self.open_blocks == 0);
                self.open_blocks += usize::from(byte == b'{');
            }
            b'}' => self.open_blocks = self.open_blocks.saturating_sub(1),
            _ => {}
        }
    }
}
