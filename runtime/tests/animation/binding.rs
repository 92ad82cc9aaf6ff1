//! Clips find their bones by name.

use lodestone_formats::animation::Property;
use lodestone_runtime::animation::Pose;

use crate::{ClipMaker, LEG, assert_at, figure, hand_at};

#[test]
fn any_mixamo_prefix_binds_to_any_other() {
    let prefixes = ["", "mixamorig:", "mixamorig7:", "mixamorig_", "mixamorig", "Rig|hero:"];
    for (of_model, of_clip) in
        prefixes.into_iter().flat_map(|first| prefixes.map(|second| (first, second)))
    {
        let model = figure(of_model);
        let clip = ClipMaker::new(false).turn(&format!("{of_clip}Arm"), 90.0).finish();
        let mut pose = Pose::new(&model);
        clip.bind(&model).unwrap().sample(1.0, &mut pose);
        pose.update();
        assert_at(pose.bone("Hand").unwrap(), hand_at(90.0));
    }
}

#[test]
fn a_moving_bone_that_the_model_lacks_is_named_with_the_nearest() {
    let clip = ClipMaker::new(false).turn("Arm", 90.0).turn("mixamorig:Hands", 10.0).finish();
    let error = clip.bind(&figure("")).unwrap_err();
    assert_eq!(error.missing(), ["mixamorig:Hands"]);
    let message = error.to_string();
    assert!(
        message.starts_with("wave.fbx#animation/wave") && message.contains("is Hand)"),
        "{message}"
    );

    let mut pose = Pose::new(&figure(""));
    clip.bind_partly(&figure("")).sample(1.0, &mut pose);
    pose.update();
    assert_at(pose.bone("Hand").unwrap(), hand_at(90.0));
}

#[test]
fn a_still_bone_may_be_missing_unless_nothing_else_matches() {
    let still = || ClipMaker::new(false).track("HeadTop_End", Property::Scale, &[[1.0; 3]]);
    assert!(still().turn("Arm", 5.0).finish().bind(&figure("")).is_ok());
    assert!(still().finish().bind(&figure("")).is_err());
}

#[test]
fn a_models_own_clip_tells_apart_nodes_with_one_name() {
    let mut model = figure("");
    model.nodes.iter_mut().for_each(|node| node.name.clear());
    let mut maker = ClipMaker::new(false).track("", Property::Translation, &[[7.0; 3]]);
    maker.clip.tracks[0].node = LEG as u32;
    let mut pose = Pose::new(&model);
    maker.finish().bind(&model).unwrap().sample(0.0, &mut pose);
    pose.update();
    assert_at(pose.matrices()[LEG], glam::Vec3::splat(7.0));
}
