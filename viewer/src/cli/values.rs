//! Numbers and cameras as they are typed, on the command line and in the console.

use lodestone_runtime::{glam::Vec3, render::Camera};

pub fn parse_number(text: &str) -> Result<f32, String> {
    let number = text.trim().parse().ok().filter(|n: &f32| n.is_finite());
    number.ok_or_else(|| format!("`{}` is not a number", text.trim()))
}

/// A number that is not negative.
pub fn parse_factor(text: &str) -> Result<f32, String> {
    match parse_number(text)? {
        factor if factor < 0.0 => Err(format!("{factor} is negative; give 0 or more")),
        factor => Ok(factor),
    }
}

/// `X,Y,Z,YAW,PITCH`, and for an orthographic camera `,HEIGHT`.
pub fn parse_camera(text: &str) -> Result<Camera, String> {
    let fields: Vec<_> = text.split(',').collect();
    let ([x, y, z, yaw, pitch] | [x, y, z, yaw, pitch, _]) = fields[..] else {
        return Err("a camera is five numbers with commas between: X,Y,Z,YAW,PITCH. \
                    A sixth makes it orthographic, and is the metres that it shows from bottom to top"
            .into());
    };
    let [x, y, z, yaw, pitch] = [x, y, z, yaw, pitch].map(parse_number);
    let camera = Camera::from_yaw_pitch(Vec3::new(x?, y?, z?), yaw?, pitch?);
    match fields.get(5).map(|height| parse_number(height)).transpose()? {
        None => Ok(camera),
        Some(height) if height > 0.0 => Ok(camera.orthographic(height)),
        Some(height) => Err(format!("a view cannot be {height} m high; give more than 0")),
    }
}

/// What [`parse_camera`] reads.
pub fn format_camera(camera: &Camera) -> String {
    let ([x, y, z], (yaw, pitch)) = (camera.position.to_array(), camera.yaw_pitch());
    // Adding zero turns −0 into 0.
    let [yaw, pitch] = [yaw, pitch].map(|angle| angle + 0.0);
    let height = camera.view_height.map_or_else(String::new, |height| format!(",{height:.4}"));
    format!("{x:.3},{y:.3},{z:.3},{yaw:.1},{pitch:.1}{height}")
}
