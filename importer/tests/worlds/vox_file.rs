//! Writes `.vox` files chunk by chunk.

#[derive(Default)]
pub struct VoxFile(Vec<u8>);

pub type Keys<'a> = &'a [(&'a str, &'a str)];

pub fn ints(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn dictionary(keys: Keys<'_>) -> Vec<u8> {
    let mut bytes = ints(&[keys.len() as i32]);
    for text in keys.iter().flat_map(|&(key, value)| [key, value]) {
        bytes.extend(ints(&[text.len() as i32]));
        bytes.extend(text.as_bytes());
    }
    bytes
}

impl VoxFile {
    pub fn chunk(mut self, id: &str, parts: &[Vec<u8>]) -> Self {
        let content = parts.concat();
        self.0.extend(id.as_bytes());
        self.0.extend(ints(&[content.len() as i32, 0]));
        self.0.extend(content);
        self
    }

    /// Each voxel is x, y, z (which is up) and a palette index.
    pub fn model(self, size: [i32; 3], voxels: &[[u8; 4]]) -> Self {
        let count = ints(&[voxels.len() as i32]);
        self.chunk("SIZE", &[ints(&size)]).chunk("XYZI", &[count, voxels.concat()])
    }

    pub fn transform(
        self,
        id: i32,
        child: i32,
        layer: i32,
        own: Keys<'_>,
        frame: Keys<'_>,
    ) -> Self {
        let links = ints(&[child, -1, layer, 1]);
        self.chunk("nTRN", &[ints(&[id]), dictionary(own), links, dictionary(frame)])
    }

    pub fn group(self, id: i32, children: &[i32]) -> Self {
        self.chunk("nGRP", &[ints(&[id, 0, children.len() as i32]), ints(children)])
    }

    /// Each frame is a model and its time.
    pub fn shape(self, id: i32, frames: &[(i32, &str)]) -> Self {
        let mut parts = vec![ints(&[id, 0, frames.len() as i32])];
        for &(model, time) in frames {
            parts.extend([ints(&[model]), dictionary(&[("_f", time)])]);
        }
        self.chunk("nSHP", &parts)
    }

    /// A MATL or a LAYR chunk.
    pub fn described(self, kind: &str, id: i32, keys: Keys<'_>) -> Self {
        self.chunk(kind, &[ints(&[id]), dictionary(keys)])
    }

    pub fn bytes(self) -> Vec<u8> {
        let main = ints(&[0, self.0.len() as i32]);
        [b"VOX ", &ints(&[150])[..], b"MAIN", &main, &self.0].concat()
    }
}

/// A corner (colour 1) with one voxel along each of the file's axes: 2 on X, 3 on Y and 4 on Z.
pub fn tripod() -> VoxFile {
    let voxels = [[0, 0, 0, 1], [1, 0, 0, 2], [0, 1, 0, 3], [0, 0, 1, 4]];
    VoxFile::default().model([2, 2, 2], &voxels)
}
