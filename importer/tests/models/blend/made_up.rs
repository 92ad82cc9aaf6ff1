//! A `.blend` with nothing in it but paths.

/// A file of Blender `major`.4 with a block for each code and path, such as `("IM", "//wood.png")`.
pub fn blend(major: u32, paths: &[(&str, &str)]) -> Vec<u8> {
    let is_large = major >= 5;
    let header = if is_large { "BLENDER17-01v0" } else { "BLENDER-v" };
    let mut file = format!("{header}{major}04").into_bytes();
    let mut add_block = |code: &str, data: &[u8]| {
        let (len, address) = (data.len() as u64, 64u64.to_le_bytes());
        file.extend(format!("{code:\0<4}").bytes());
        file.extend(if is_large {
            [&[0; 4][..], &address, &len.to_le_bytes(), &1u64.to_le_bytes()].concat()
        } else {
            [&len.to_le_bytes()[..4], &address, &[0; 4], &1u32.to_le_bytes()].concat()
        });
        file.extend(data);
    };
    for (code, path) in paths {
        let mut data = [&[0; 8], path.as_bytes()].concat();
        data.resize(8 + 96, 0);
        add_block(code, &data);
    }

    // One struct of two fields, both of the type `char`, whose size is 1.
    let parts: [&[u8]; 4] = [
        b"SDNANAME\x02\0\0\0*packedfile\0name[96]\0\0\0\0",
        b"TYPE\x01\0\0\0char\0\0\0\0",
        b"TLEN\x01\0\0\0",
        b"STRC\x01\0\0\0\0\0\x02\0\0\0\0\0\0\0\x01\0",
    ];
    add_block("DNA1", &parts.concat());
    add_block("ENDB", &[]);
    file
}
