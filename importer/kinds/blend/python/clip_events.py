"""Turns markers into the `events` property of actions, which the exporter writes as extras."""

import bpy


def mark_events(scene: bpy.types.Scene) -> None:
    fps = scene.render.fps / scene.render.fps_base
    for action in bpy.data.actions:
        markers = list(action.pose_markers)
        # The timeline's markers can only be meant for a file's one action.
        if not markers and len(bpy.data.actions) == 1:
            first, last = action.frame_range
            markers = [one for one in scene.timeline_markers if first <= one.frame <= last]
        if "events" in action:
            action["fps"] = action.get("fps", fps)
        elif markers:
            ordered = sorted((marker.frame / fps, marker.name) for marker in markers)
            action["events"] = [{"name": name, "time": time} for time, name in ordered]
