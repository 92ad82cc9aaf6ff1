"""The levels that are compared with Cycles, in glTF's space, and their scene files."""

from dataclasses import dataclass, field, replace

Triple = tuple[float, float, float]
# X, Y, Z, yaw and pitch, as the viewer's --camera takes them.
View = tuple[float, float, float, float, float]

BLACK: Triple = (0, 0, 0)
DAYLIGHT: Triple = (0.5, 0.7, 1.0)
FLAME: Triple = (1, 0.6, 0.3)
# For a model with no material, which is white metal in glTF and this grey in Blender.
GREY = 0.8


@dataclass(frozen=True)
class Piece:
    # A path in the corpus's folder `game`.
    model: str
    position: Triple = (0, 0, 0)
    yaw: float = 0
    scale: float = 1
    is_grey: bool = False
    pitch: float = 0


@dataclass(frozen=True)
class Lamp:
    position: Triple
    color: Triple
    candela: float


@dataclass(frozen=True)
class Sun:
    direction: Triple
    color: Triple


@dataclass(frozen=True)
class Level:
    texel: float
    pieces: list[Piece]
    views: list[View]
    sky: Triple = BLACK
    sun: Sun | None = None
    lamps: list[Lamp] = field(default_factory=list)
    exposure: float = 1
    # Whether both renderers give every material a roughness of 1.
    is_matte: bool = False

    def pipeline_file(self) -> str:
        matte = '[[rules]]\nmatch = "**/*.glb"\nmodel.materials."*" = { roughness = 1 }\n'
        return '[platforms.desktop]\ntextures = "bc"\n' + (matte if self.is_matte else "")

    def scene_file(self) -> str:
        lines = [
            f"bake = {{ texel = {self.texel} }}",
            f"sky = {{ color = {list(self.sky)} }}",
            f"exposure = {self.exposure}",
        ]
        if self.sun:
            direction, color = list(self.sun.direction), list(self.sun.color)
            lines.append(f"sun = {{ direction = {direction}, color = {color} }}")
        for piece in self.pieces:
            lines += ["[[objects]]", f'model = "{piece.model}"', f"scale = {piece.scale}"]
            lines.append(f"position = {list(piece.position)}")
            lines.append(f"rotation = {[piece.pitch, piece.yaw, 0]}")
            if piece.is_grey:
                lines.append('material = "grey.material.toml"')
        for lamp in self.lamps:
            lines += ["[[objects]]", f"position = {list(lamp.position)}"]
            lines.append(f"light = {{ color = {list(lamp.color)}, intensity = {lamp.candela} }}")
        return "\n".join(lines) + "\n"


def dungeon() -> Level:
    """A roofed hall of 12 by 8 m with torches, and a door to a yard under the sky."""
    pieces: list[Piece] = []

    def place(name: str, x: float, z: float, yaw: float = 0, y: float = 0) -> None:
        pieces.append(Piece(f"kit/{name}.glb", (x, y, z), yaw))

    for x in (2, 6, 10):
        for z in (2, 6, 10, 14):
            place("floor_tile_large", x, z)
        for z in (2, 6):
            pieces.append(Piece("kit/floor_tile_large.glb", (x, 4, z), pitch=180))
        place("wall", x, 0)
        place("wall", x, 16)
    for z in (2, 6, 10, 14):
        place("wall", 0, z, 90)
        place("wall", 12, z, 90)
    place("wall", 2, 8)
    place("wall_doorway", 10, 8)
    for x, z in ((0, 0), (12, 0), (0, 8), (4, 8), (8, 8), (12, 8), (0, 16), (12, 16)):
        place("pillar", x, z)
    place("table_long", 3, 3.5, 15, y=0.05)
    place("barrel_large", 10, 2, y=0.05)
    place("chest", 7, 1.6, y=0.05)
    place("barrel_large", 2, 10.5, 40, y=0.05)
    place("stairs", 9, 15.5, 180)
    place("torch_mounted", 5, 0.5, y=2.2)
    place("torch_mounted", 11.5, 5, -90, y=2.2)
    return Level(
        texel=0.125,
        pieces=pieces,
        views=[(6, 1.7, 7.5, 15, -8), (2, 2.2, 15, -35, -10)],
        sky=DAYLIGHT,
        sun=Sun((0.4, -1, -0.5), (3, 2.8, 2.5)),
        lamps=[Lamp((5, 3.1, 1.1), FLAME, 12), Lamp((10.9, 3.1, 5), FLAME, 12)],
    )


# The file is in centimetres.
CORNELL = Level(
    texel=0.1,
    pieces=[Piece("levels/CornellBox.glb", scale=0.01)],
    views=[(-2.78, 2.73, 4.6, 0, 0)],
    exposure=0.5,
)

LEVELS = {
    "cornell": replace(CORNELL, is_matte=True),
    "living_room": Level(
        texel=0.1,
        pieces=[Piece("levels/living_room.glb")],
        views=[(-2, 2.3, -1.2, 225, -10), (2.2, 2.4, 2, 50, -12)],
        sky=DAYLIGHT,
        sun=Sun((-0.3, -0.6, -0.7), (3, 2.8, 2.5)),
        exposure=1.5,
    ),
    "zdm2": Level(
        texel=0.25,
        pieces=[Piece("levels/zdm2.glb", is_grey=True)],
        views=[(-10, 3, 10, -90, 0), (0, -1.9, 0, 20, 0)],
        sky=DAYLIGHT,
        sun=Sun((-0.4, -1, -0.3), (3, 2.8, 2.5)),
    ),
    "dungeon": dungeon(),
}

# These run only when they are named. Probes cannot show the highlight of a small emitter nearby.
KNOWN_MISSES = {"glossy_cornell": CORNELL}
