//! The names of modules.

use std::fmt;

/// Where a [`ModulePath`] starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathOrigin {
    /// At `package`: the source folder, or the renderer's own shaders.
    Absolute,
    /// At another package, such as `lodestone`.
    Package(String),
}

/// A module, such as `package::lib::noise`, or an item of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ModulePath {
    /// Its first word.
    pub origin: PathOrigin,
    /// The others.
    pub components: Vec<String>,
}

impl ModulePath {
    /// The path of these words.
    pub fn new(origin: PathOrigin, components: Vec<String>) -> Self {
        Self { origin, components }
    }

    /// The module of a file such as `lib/noise`, whose name has no extension.
    pub fn of_file(name: &str) -> Self {
        Self::new(PathOrigin::Absolute, name.split('/').map(String::from).collect())
    }

    /// What `words` mean in this module, if they start with no imported name. `None` if a `super`
    /// leaves the package.
    pub(crate) fn follow(&self, words: &[&str]) -> Option<Self> {
        let (mut path, rest) = match *words {
            ["package", ref rest @ ..] => (Self::new(self.origin.clone(), Vec::new()), rest),
            ["self", ref rest @ ..] => (self.clone(), rest),
            ["super", ..] | [] => (self.clone(), words),
            [other, ref rest @ ..] => {
                (Self::new(PathOrigin::Package(other.into()), Vec::new()), rest)
            }
        };
        for &word in rest {
            if word == "super" {
                path.components.pop()?;
            } else {
                path.components.push(word.into());
            }
        }
        Some(path)
    }
}

impl fmt::Display for ModulePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.origin {
            PathOrigin::Absolute => "package",
            PathOrigin::Package(name) => name,
        })?;
        self.components.iter().try_for_each(|component| write!(f, "::{component}"))
    }
}
