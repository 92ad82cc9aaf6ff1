"""Makes assets-src/miner.glb: a skinned figure of boxes, with the clips Idle, Walk and Dig.

python3 scripts/sample/make_miner.py

The miner faces -Z. A turn about +X swings a hanging limb forward.
"""

import json
import math
import struct
from collections.abc import Callable, Sequence
from pathlib import Path

Triple = tuple[float, float, float]
# For a share of the clip: the hips' lift in metres, and the degrees of each bone about X.
Motion = Callable[[float], tuple[float, dict[str, float]]]
Box = tuple[str, Triple, Triple, Triple]
Json = dict[str, object]

FILE = Path(__file__).resolve().parents[2] / "assets-src" / "miner.glb"
KEYS = 24

# Each bone's parent, and its place in the model. Parents come first.
BONES: dict[str, tuple[str, Triple]] = {
    "Hips": ("", (0, 0.72, 0)),
    "Spine": ("Hips", (0, 0.8, 0)),
    "Head": ("Spine", (0, 1.24, 0)),
    "LeftArm": ("Spine", (-0.3, 1.16, 0)),
    "RightArm": ("Spine", (0.3, 1.16, 0)),
    "RightHand": ("RightArm", (0.3, 0.7, 0)),
    "LeftLeg": ("Hips", (-0.11, 0.68, 0)),
    "LeftShin": ("LeftLeg", (-0.11, 0.36, 0)),
    "RightLeg": ("Hips", (0.11, 0.68, 0)),
    "RightShin": ("RightLeg", (0.11, 0.36, 0)),
}
SKIN, SHIRT, DENIM = (0.72, 0.4, 0.26), (0.55, 0.07, 0.04), (0.06, 0.13, 0.3)
LEATHER, BEARD, HELMET = (0.12, 0.06, 0.03), (0.35, 0.13, 0.03), (0.9, 0.55, 0.03)


def boxes() -> list[Box]:
    """Each box's bone, middle, size and colour."""
    parts: list[Box] = [
        ("Hips", (0, 0.73, 0), (0.43, 0.16, 0.26), DENIM),
        ("Spine", (0, 0.83, 0), (0.46, 0.07, 0.29), LEATHER),
        ("Spine", (0, 1.04, 0), (0.44, 0.4, 0.27), SHIRT),
        ("Spine", (0, 1.02, 0.19), (0.3, 0.3, 0.12), LEATHER),
        ("Head", (0, 1.38, 0), (0.28, 0.28, 0.27), SKIN),
        ("Head", (0, 1.27, -0.11), (0.3, 0.17, 0.12), BEARD),
        ("Head", (0, 1.39, 0.08), (0.3, 0.2, 0.13), BEARD),
        ("Head", (0, 1.38, -0.15), (0.06, 0.06, 0.06), SKIN),
        ("Head", (0, 1.55, 0), (0.31, 0.12, 0.3), HELMET),
        ("Head", (0, 1.49, -0.02), (0.37, 0.03, 0.4), HELMET),
        ("Head", (0, 1.55, -0.165), (0.08, 0.07, 0.04), (1, 1, 0.9)),
    ]
    for side, x in (("Left", -1), ("Right", 1)):
        parts += [
            ("Head", (0.07 * x, 1.43, -0.135), (0.035, 0.035, 0.01), (0.01, 0.01, 0.01)),
            (f"{side}Arm", (0.3 * x, 1.07, 0), (0.15, 0.3, 0.17), SHIRT),
            (f"{side}Arm", (0.3 * x, 0.84, 0), (0.12, 0.18, 0.13), SKIN),
            (f"{side}Arm", (0.3 * x, 0.7, 0), (0.14, 0.13, 0.15), LEATHER),
            (f"{side}Leg", (0.11 * x, 0.52, 0), (0.19, 0.36, 0.22), DENIM),
            (f"{side}Shin", (0.11 * x, 0.26, 0), (0.17, 0.26, 0.2), DENIM),
            (f"{side}Shin", (0.11 * x, 0.07, -0.035), (0.19, 0.14, 0.29), LEATHER),
        ]
    return parts


def idle(share: float) -> tuple[float, dict[str, float]]:
    breath = math.sin(math.tau * share)
    return 0, {"Spine": breath, "Head": -2 * breath, "LeftArm": 3 * breath, "RightArm": 8}


def walk(share: float) -> tuple[float, dict[str, float]]:
    swing, lift = math.sin(math.tau * share), math.cos(math.tau * share)
    angles = {"Spine": -6.0, "LeftArm": -35 * swing, "RightArm": 12 + 20 * swing}
    for side, sign in (("Left", 1), ("Right", -1)):
        angles[f"{side}Leg"] = 36 * sign * swing
        angles[f"{side}Shin"] = -55 * max(0, sign * lift)
    return -0.08 * swing * swing, angles


def dig(share: float) -> tuple[float, dict[str, float]]:
    """The pick rises slowly, and lands at the end of the clip."""
    raised = math.sin(math.pi * share**2.2)
    return 0, {
        "Spine": -16 + 26 * raised,
        "LeftArm": 10 + 30 * raised,
        "RightArm": 60 + 95 * raised,
        "RightHand": -40 + 25 * raised,
        "LeftLeg": 14,
        "RightLeg": -12,
    }


class Buffer:
    """The binary chunk, and an accessor for each list in it."""

    def __init__(self) -> None:
        self.data = b""
        self.views: list[Json] = []
        self.accessors: list[Json] = []

    def add(self, items: Sequence[Sequence[float]], code: str = "f") -> int:
        width = len(items[0])
        packed = b"".join(struct.pack(f"<{width}{code}", *item) for item in items)
        columns = list(zip(*struct.iter_unpack(f"<{width}{code}", packed), strict=True))
        self.accessors.append(
            {
                "bufferView": len(self.views),
                "componentType": {"f": 5126, "H": 5123}[code],
                "count": len(items),
                "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[width],
                "min": [min(column) for column in columns],
                "max": [max(column) for column in columns],
            }
        )
        self.views.append({"buffer": 0, "byteOffset": len(self.data), "byteLength": len(packed)})
        self.data += packed + bytes(-len(packed) % 4)
        return len(self.accessors) - 1


def primitive(buffer: Buffer) -> Json:
    columns: dict[str, list[Sequence[float]]] = {
        name: [] for name in ("POSITION", "NORMAL", "COLOR_0", "JOINTS_0", "WEIGHTS_0")
    }
    for bone, middle, size, color in boxes():
        for axis, sign in ((axis, sign) for axis in range(3) for sign in (-1, 1)):
            for u, v in ((-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)):
                corner = {axis: sign, (axis + 1) % 3: u * sign, (axis + 2) % 3: v}
                columns["POSITION"].append([middle[i] + size[i] * corner[i] / 2 for i in range(3)])
                columns["NORMAL"].append([sign * (i == axis) for i in range(3)])
                columns["COLOR_0"].append(color)
                columns["JOINTS_0"].append((list(BONES).index(bone), 0, 0, 0))
                columns["WEIGHTS_0"].append((1, 0, 0, 0))
    attributes = {
        name: buffer.add(items, "H" if name == "JOINTS_0" else "f")
        for name, items in columns.items()
    }
    return {"attributes": attributes, "material": 0}


def clip(buffer: Buffer, name: str, seconds: float, motion: Motion) -> Json:
    keys = [motion(key / KEYS) for key in range(KEYS + 1)]
    times = buffer.add([[seconds * key / KEYS] for key in range(KEYS + 1)])
    tracks = [(0, "translation", buffer.add([(0, BONES["Hips"][1][1] + y, 0) for y, _ in keys]))]
    for node, bone in enumerate(BONES):
        halves = [math.radians(angles.get(bone, 0)) / 2 for _, angles in keys]
        turns = [(math.sin(half), 0, 0, math.cos(half)) for half in halves]
        tracks.append((node, "rotation", buffer.add(turns)))
    return {
        "name": name,
        "samplers": [{"input": times, "output": values} for _, _, values in tracks],
        "channels": [
            {"sampler": number, "target": {"node": node, "path": path}}
            for number, (node, path, _) in enumerate(tracks)
        ],
    }


def nodes() -> list[Json]:
    """The bones, then a grip for tools that stand along +Y, then the body."""
    parents = [parent for parent, _ in BONES.values()] + ["RightHand"]
    found: list[Json] = []
    for name, (parent, place) in BONES.items():
        origin = BONES[parent][1] if parent else (0, 0, 0)
        node: Json = {"name": name, "translation": [place[i] - origin[i] for i in range(3)]}
        if name in parents:
            node["children"] = [number for number, it in enumerate(parents) if it == name]
        found.append(node)
    grip: Json = {"name": "Grip", "translation": [0, 0, 0.15], "rotation": [-0.5, 0.5, -0.5, 0.5]}
    return [*found, grip, {"name": "Miner", "mesh": 0, "skin": 0}]


def main() -> None:
    buffer = Buffer()
    binds = [(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, -x, -y, -z, 1) for _, (x, y, z) in BONES.values()]
    clips = (("Idle", 3.0, idle), ("Walk", 0.7, walk), ("Dig", 0.6, dig))
    matte = {"metallicFactor": 0, "roughnessFactor": 0.8}
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0, len(BONES) + 1]}],
        "nodes": nodes(),
        "meshes": [{"name": "Miner", "primitives": [primitive(buffer)]}],
        "materials": [{"name": "Cloth", "pbrMetallicRoughness": matte}],
        "skins": [{"joints": list(range(len(BONES))), "inverseBindMatrices": buffer.add(binds)}],
        "animations": [clip(buffer, *it) for it in clips],
        "accessors": buffer.accessors,
        "bufferViews": buffer.views,
        "buffers": [{"byteLength": len(buffer.data)}],
    }
    text = json.dumps(document, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text
    chunks += struct.pack("<I4s", len(buffer.data), b"BIN\0") + buffer.data
    FILE.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks)


if __name__ == "__main__":
    main()
