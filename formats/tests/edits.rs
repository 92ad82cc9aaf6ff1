//! The file of saved edits.

use lodestone_formats::{
    FormatError,
    edits::{ChunkEdit, Edits},
    world::MaterialId,
};

fn example() -> Edits {
    let mut edit = ChunkEdit::default();
    edit.push(3..5, MaterialId::AIR);
    edit.push(32767..32768, MaterialId(0x0107));
    let mut edits = Edits::default();
    edits.set_chunk([-1, 0, 2], edit);
    edits.set_world("w");
    edits.set_name(MaterialId(0x0107), "ore");
    edits
}

/// A file around `body`, laid out as docs/format.md says.
fn file(body: &[u8]) -> Vec<u8> {
    let len = (32 + body.len() as u64 + 16).to_le_bytes();
    let start = [b"LODE-EDT", &[1, 0, 0, 0, 0, 0, 0, 0], &len, &[0; 8], body].concat();
    [&start, &blake3::hash(&start).as_bytes()[..16]].concat()
}

fn example_body() -> Vec<u8> {
    let parts: [&[u8]; 8] = [
        &[1, 0, 0, 0, b'w'],
        &[1, 0, 0, 0],
        &[7, 1, 3, 0, 0, 0, b'o', b'r', b'e'],
        &[1, 0, 0, 0],
        &[255, 255, 255, 255, 0, 0, 0, 0, 2, 0, 0, 0],
        &[2, 0, 0, 0],
        &[3, 0, 4, 0, 0, 0],
        &[255, 127, 255, 127, 7, 1],
    ];
    parts.concat()
}

#[test]
fn version_1_is_written_and_read_as_documented() {
    let bytes = file(&example_body());
    assert_eq!(example().to_bytes(), bytes);
    assert_eq!(Edits::from_bytes(&bytes), Ok(example()));
    assert_eq!(Edits::from_bytes(&file(&[0; 12])), Ok(Edits::default()));
}

#[test]
fn every_cut_and_every_flipped_bit_is_refused() {
    let bytes = example().to_bytes();
    for len in 0..bytes.len() {
        assert!(Edits::from_bytes(&bytes[..len]).is_err(), "cut at {len}");
    }
    for bit in 0..8 * bytes.len() {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert!(Edits::from_bytes(&damaged).is_err(), "bit {bit}");
    }
    let mut newer = bytes;
    newer[8] = 2;
    let refusal = Edits::from_bytes(&newer);
    assert!(matches!(refusal, Err(FormatError::Version { found: 2, .. })));
}

#[test]
fn nonsense_under_a_valid_hash_is_refused_or_is_safe_to_use() {
    let (body, mut refused) = (example_body(), 0);
    for len in 0..body.len() {
        assert!(Edits::from_bytes(&file(&body[..len])).is_err());
    }
    for (place, value) in
        (0..body.len()).flat_map(|place| (0..=255).map(move |value| (place, value)))
    {
        let mut body = body.clone();
        body[place] = value;
        let Ok(edits) = Edits::from_bytes(&file(&body)) else {
            refused += 1;
            continue;
        };
        for (position, edit) in edits.chunks() {
            assert!(position.iter().all(|c| c.abs() <= 1 << 15));
            assert!(edit.runs().all(|(cells, _)| cells.end <= 32768));
            assert_eq!(edit.over(edit), **edit);
        }
        assert_eq!(Edits::from_bytes(&edits.to_bytes()), Ok(edits));
    }
    assert!(refused > 255 * 12, "{refused}");
}
