//! A shader's includes and imports, for `importer mv`.

use std::ops::Range;

use lodestone_engine::{Referrer, Result, text};

pub(super) fn find(file: &mut Referrer<'_>) -> Result<()> {
    let content = file.content();
    let code = without_comments(&text::decode(&content)?);
    let mut start = 0;
    for line in code.split_inclusive('\n') {
        if line.trim_start().starts_with("#include") {
            if let [before, path, _, ..] = line.split('"').collect::<Vec<_>>()[..]
                && let Some(new) = file.new_path(path)
            {
                let at = start + before.len() + 1;
                file.replace(at..at + path.len(), new);
            }
        } else {
            for (at, word) in line.match_indices("package").chain(line.match_indices("super")) {
                if !line[..at].trim_end().ends_with(':') && !line[..at].ends_with(is_in_word) {
                    module_path(file, &code, start + at..start + at + word.len());
                }
            }
        }
        start += line.len();
    }
    Ok(())
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// The text with spaces for the bytes of its comments. A quoted path may hold `//`.
fn without_comments(text: &str) -> String {
    let (mut code, mut depth, mut rest) = (String::new(), 0usize, text);
    while let Some(first) = rest.chars().next() {
        let line_len = || rest.find('\n').unwrap_or(rest.len());
        let (len, is_code) = match rest.as_bytes() {
            [b'/', b'*', ..] => {
                depth += 1;
                (2, false)
            }
            [b'*', b'/', ..] if depth > 0 => {
                depth -= 1;
                (2, false)
            }
            [b'/', b'/', ..] if depth == 0 => (line_len(), false),
            [b'"', ..] if depth == 0 => {
                (rest[1..line_len()].find('"').map_or(1, |end| end + 2), true)
            }
            _ => (first.len_utf8(), depth == 0 || first == '\n'),
        };
        code.push_str(&if is_code { rest[..len].into() } else { " ".repeat(len) });
        rest = &rest[len..];
    }
    code
}

/// Rewrites the part of a path that names a module, or else the folder that it ends at. `first` is its
/// `package` or `super`.
fn module_path(file: &mut Referrer<'_>, code: &str, first: Range<usize>) {
    let own_module = file.name().strip_suffix(".wgsl").unwrap_or(file.name());
    let is_relative = &code[first.clone()] == "super";
    let mut place: Vec<&str> =
        if is_relative { own_module.split('/').collect() } else { Vec::new() };
    place.pop();
    if !code[first.end..].trim_start().starts_with("::") {
        return;
    }

    // The longest start of the path that is a file is the module, and the rest are its items.
    let (mut end, mut module) = (first.end, None);
    while let Some(after) = code[end..].trim_start().strip_prefix("::").map(str::trim_start) {
        let word = &after[..after.find(|letter| !is_in_word(letter)).unwrap_or(after.len())];
        match word {
            "" => break,
            "super" => drop(place.pop()),
            _ => place.push(word),
        }
        end = code.len() - after.len() + word.len();
        let name = format!("{}.wgsl", place.join("/"));
        if file.resolve(&format!("/{name}")).as_ref() == Some(&name) {
            module = Some((name, end));
        }
    }
    let is_module = module.is_some();
    let (name, end) = module.unwrap_or((place.join("/"), end));
    let old = &code[first.start..end];

    let new_name = file.new_name(&name);
    if !is_module && new_name.is_none() {
        // It goes on in braces or elsewhere, perhaps to a module that leaves the folder.
        let below = |moved: &&&str| {
            let rest = moved.strip_prefix(&name).and_then(|rest| rest.strip_suffix(".wgsl"));
            rest.is_some_and(|rest| {
                let mut words = rest.trim_start_matches('/').split('/');
                words.all(|word| code.split(|letter| !is_in_word(letter)).any(|own| own == word))
            })
        };
        if let Some(moved) = file.moved_files().iter().find(below) {
            file.note(format!("it may import \"{moved}\" through `{old}`"));
        }
    }
    let new_home = file.new_name(file.name());
    let new_name = match new_name {
        None if !is_relative || new_home.is_none() => return,
        new_name => new_name.unwrap_or(name.clone()),
    };
    let words = |name: &str| -> Vec<String> {
        let stem = name.strip_suffix(".wgsl").unwrap_or(name).split('/');
        stem.filter(|word| !word.is_empty()).map(String::from).collect()
    };

    // A relative path stays so if its module is still beside or below the file.
    let (target, mut home) = (words(&new_name), words(new_home.as_deref().unwrap_or(file.name())));
    home.pop();
    let (start, rest) = match target.strip_prefix(&home[..]) {
        Some(rest) if is_relative => ("super", rest),
        _ => ("package", &target[..]),
    };
    let mut new = rest.iter().fold(String::from(start), |path, word| format!("{path}::{word}"));
    let is_word =
        |word: &String| word.chars().all(is_in_word) && !word.starts_with(char::is_numeric);
    if !rest.iter().all(is_word) {
        return file.note(format!("it imports `{old}`, and no import can name \"{new_name}\""));
    }
    // A module that is imported whole is known by its last word.
    if let Some(alias) = words(&name).last().filter(|&word| Some(word) != target.last())
        && code[end..].trim_start().starts_with([';', ',', '}'])
    {
        new = format!("{new} as {alias}");
    }
    if new != old {
        file.replace(first.start..end, new);
    }
}
