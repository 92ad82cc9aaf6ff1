//! Writes Aseprite files, after the program's `docs/ase-file-specs.md`. The fuzzers start from these too.

pub const VISIBLE: u16 = 1;

fn words(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u16).to_le_bytes()).collect()
}

fn longs(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn string(text: &str) -> Vec<u8> {
    [words(&[text.len() as i32]), text.into()].concat()
}

/// One stored block.
fn zlib(bytes: &[u8]) -> Vec<u8> {
    let add = |(a, b): (u32, u32), &byte: &u8| {
        let a = (a + u32::from(byte)) % 65_521;
        (a, (a + b) % 65_521)
    };
    let (a, b) = bytes.iter().fold((1, 0), add);
    let len = bytes.len() as i32;
    [&[0x78, 1, 1][..], &words(&[len, !len]), bytes, &(b << 16 | a).to_be_bytes()].concat()
}

pub fn chunk(kind: i32, parts: &[&[u8]]) -> Vec<u8> {
    let data = parts.concat();
    [longs(&[data.len() as i32 + 6]), words(&[kind]), data].concat()
}

/// Each frame is its milliseconds and its chunks. The clear index is 3.
pub fn file(
    [width, height]: [i32; 2],
    bits: i32,
    flags: i32,
    frames: &[(i32, Vec<Vec<u8>>)],
) -> Vec<u8> {
    let mut file =
        [longs(&[0]), words(&[0xA5E0, frames.len() as i32, width, height, bits])].concat();
    file.extend([longs(&[flags]), words(&[70]), longs(&[0, 0, 3])].concat());
    file.resize(128, 0);
    for (milliseconds, chunks) in frames {
        let (count, chunks) = (chunks.len() as i32, chunks.concat());
        file.extend(longs(&[chunks.len() as i32 + 16]));
        file.extend([words(&[0xF1FA, count, *milliseconds, 0]), longs(&[count]), chunks].concat());
    }
    let len = file.len() as u32;
    file[..4].copy_from_slice(&len.to_le_bytes());
    file
}

/// `kind` is 0 for pixels, 1 for a group and 2 for a tilemap.
pub fn layer(name: &str, flags: u16, [kind, level, mode, opacity]: [i32; 4]) -> Vec<u8> {
    let tileset = if kind == 2 { longs(&[0]) } else { Vec::new() };
    let head = words(&[flags.into(), kind, level, 0, 0, mode, opacity, 0]);
    chunk(0x2004, &[&head, &string(name), &tileset])
}

pub fn plain_layer(name: &str) -> Vec<u8> {
    layer(name, VISIBLE, [0, 0, 0, 255])
}

fn any_cel([layer, x, y, opacity, z_index]: [i32; 5], kind: i32, data: &[&[u8]]) -> Vec<u8> {
    let head = [words(&[layer, x, y]), vec![opacity as u8], words(&[kind, z_index]), vec![0; 5]];
    chunk(0x2005, &[&head.concat(), &data.concat()])
}

/// `place` is its layer, X, Y, opacity and z-index.
pub fn cel(place: [i32; 5], size: [i32; 2], pixels: &[u8]) -> Vec<u8> {
    any_cel(place, 2, &[&words(&size), &zlib(pixels)])
}

pub fn raw_cel(place: [i32; 5], size: [i32; 2], pixels: &[u8]) -> Vec<u8> {
    any_cel(place, 0, &[&words(&size), pixels])
}

pub fn linked_cel(place: [i32; 5], frame: i32) -> Vec<u8> {
    any_cel(place, 1, &[&words(&[frame])])
}

pub const FLIPS: [i32; 3] = [1 << 31, 1 << 30, 1 << 29];

pub fn tilemap_cel(place: [i32; 5], size: [i32; 2], tiles: &[i32]) -> Vec<u8> {
    let head = [words(&size), words(&[32]), longs(&[(1 << 29) - 1]), longs(&FLIPS), vec![0; 10]];
    any_cel(place, 3, &[&head.concat(), &zlib(&longs(tiles))])
}

pub fn tileset(count: i32, size: [i32; 2], pixels: &[u8]) -> Vec<u8> {
    let (head, data) = ([longs(&[0, 6, count]), words(&size), vec![0; 16]].concat(), zlib(pixels));
    chunk(0x2023, &[&head, &string("tiles"), &longs(&[data.len() as i32]), &data])
}

pub fn palette(first: i32, colors: &[[u8; 4]]) -> Vec<u8> {
    let entries: Vec<_> = colors.iter().map(|color| [&[0, 0][..], color].concat()).collect();
    chunk(
        0x2019,
        &[&longs(&[256, first, first + colors.len() as i32 - 1, 0, 0]), &entries.concat()],
    )
}

/// Each has its first and last frame, its direction and its repeats.
pub fn tags(tags: &[(&str, [i32; 4])]) -> Vec<u8> {
    let entries = tags.iter().map(|&(name, [from, to, direction, repeats])| {
        [words(&[from, to]), vec![direction as u8], words(&[repeats]), vec![0; 10], string(name)]
            .concat()
    });
    chunk(0x2018, &[&words(&[tags.len() as i32, 0, 0, 0, 0]), &Vec::from_iter(entries).concat()])
}

/// A key is its frame and its rectangle, then its middle if `flags` has 1, and its pivot if it has 2.
pub fn slice(name: &str, flags: i32, keys: &[&[i32]]) -> Vec<u8> {
    chunk(0x2022, &[&longs(&[keys.len() as i32, flags, 0]), &string(name), &longs(&keys.concat())])
}

/// Three frames of 4×4 indexed pixels, with a chunk of every kind that is read.
pub fn with_everything() -> Vec<u8> {
    let first = vec![
        chunk(0x11, &[&[1, 0, 0, 1, 63, 0, 32]]),
        palette(0, &[[255, 0, 0, 255], [0, 255, 0, 255], [0, 0, 255, 128]]),
        tileset(2, [2, 2], &[3, 3, 3, 3, 0, 1, 2, 0]),
        layer("ground", VISIBLE, [2, 0, 0, 255]),
        layer("gear", VISIBLE, [1, 0, 0, 200]),
        layer("hat", VISIBLE, [0, 1, 12, 200]),
        tags(&[("walk", [0, 2, 2, 3])]),
        slice("panel", 3, &[&[0, 0, 0, 4, 4, 1, 1, 2, 2, 2, 4]]),
        tilemap_cel([0, 0, 0, 255, 0], [2, 1], &[1, 1 | FLIPS[2]]),
        cel([2, 1, 1, 255, 0], [2, 1], &[0, 2]),
    ];
    let second = vec![linked_cel([2, 1, 1, 255, -1], 0)];
    file(
        [4, 4],
        8,
        3,
        &[(50, first), (60, second), (0, vec![raw_cel([2, -1, 3, 90, 0], [2, 2], &[0, 1, 2, 1])])],
    )
}
