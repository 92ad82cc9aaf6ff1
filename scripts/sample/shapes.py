"""Builds a prop's mesh out of beams, turned shapes and rocks. Z is up, as in Blender."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import bmesh
import bpy
from mathutils import Euler, Matrix, Vector
from mathutils.bvhtree import BVHTree

Triple = tuple[float, float, float]
Pair = tuple[float, float]


def at(x: float = 0, y: float = 0, z: float = 0, turn: Triple = (0, 0, 0)) -> Matrix:
    """Turns by degrees about X, Y and Z, then moves."""
    rotation = Euler([math.radians(angle) for angle in turn]).to_matrix().to_4x4()
    return Matrix.Translation((x, y, z)) @ rotation


@dataclass
class Face:
    corners: list[int]
    uvs: list[Pair]
    material: str
    tint: float


class Shape:
    """A mesh in the making. UVs are in metres, and each piece gets its own offset and tint."""

    def __init__(self, name: str, spacing: float = 0.25) -> None:
        self.name = name
        # About the metres between the cuts across a beam.
        self.spacing = spacing
        self.random = random.Random(name)
        self.points: list[Vector] = []
        self.faces: list[Face] = []

    def beam(self, material: str, size: Triple, place: Matrix, bevel: float = 0.008) -> None:
        """A bevelled box, with the grain along its longest side."""
        mesh = bmesh.new()
        bmesh.ops.create_cube(mesh, size=1, matrix=Matrix.Diagonal((*size, 1)))
        bmesh.ops.bevel(mesh, geom=mesh.edges[:], offset=bevel, segments=1, affect="EDGES")
        axes = sorted(range(3), key=lambda axis: -size[axis])
        # Cuts along the length give the baked occlusion somewhere to vary.
        along = Vector([float(axis == axes[0]) for axis in range(3)])
        pieces = min(math.ceil(size[axes[0]] / self.spacing), 6)
        for cut in range(1, pieces):
            everything = mesh.verts[:] + mesh.edges[:] + mesh.faces[:]
            point = along * size[axes[0]] * (cut / pieces - 0.5)
            bmesh.ops.bisect_plane(mesh, geom=everything, plane_co=point, plane_no=along)
        self._add_projected(mesh, material, place, axes)

    def rock(self, material: str, size: Triple, place: Matrix, points: int = 16) -> None:
        """The hull of random points on an ellipsoid."""
        cloud = [Vector([self.random.gauss(0, 1) for _ in range(3)]) for _ in range(points)]
        self.hull(material, [point.normalized() * Vector(size) / 2 for point in cloud], place)

    def hull(self, material: str, points: Sequence[Vector], place: Matrix) -> None:
        mesh = bmesh.new()
        for point in points:
            mesh.verts.new(point)
        bmesh.ops.convex_hull(mesh, input=mesh.verts[:])
        self._add_projected(mesh, material, place, [0, 1, 2])

    def lathe(
        self,
        material: str,
        profile: Sequence[Pair],
        place: Matrix,
        sides: int = 24,
        arc: Pair = (0, 360),
    ) -> None:
        """Turns (radius, height) points about Z. Rising points face outward."""
        widest = max(radius for radius, _ in profile)
        angles = [math.radians(arc[0] + (arc[1] - arc[0]) * i / sides) for i in range(sides + 1)]
        lengths = [0.0]
        for start, end in pairwise(profile):
            lengths.append(lengths[-1] + math.dist(start, end))
        mesh = bmesh.new()
        layer = mesh.loops.layers.uv.new()
        grid = [
            [mesh.verts.new((r * math.cos(a), r * math.sin(a), z)) for a in angles]
            for r, z in profile
        ]
        for row in range(len(profile) - 1):
            level = abs(profile[row][1] - profile[row + 1][1]) < 1e-6
            for side in range(sides):
                corners = [(row, side), (row, side + 1), (row + 1, side + 1), (row + 1, side)]
                face = mesh.faces.new([grid[i][j] for i, j in corners])
                for loop, (i, j) in zip(face.loops, corners, strict=True):
                    loop[layer].uv = loop.vert.co.xy if level else (lengths[i], -angles[j] * widest)
        bmesh.ops.remove_doubles(mesh, verts=mesh.verts[:], dist=1e-5)
        self._add(mesh, material, place)

    def ring(
        self, material: str, radius: float, section: Pair, place: Matrix, sides: int = 32
    ) -> None:
        """A hoop with a chamfered section of (thickness, height)."""
        x, z = section[0] / 2, section[1] / 2
        c = min(x, z) * 0.4
        outer = [(x - c, -z), (x, c - z), (x, z - c), (x - c, z)]
        outline = [*outer, *[(-r, -h) for r, h in outer], outer[0]]
        self.lathe(material, [(radius + r, h) for r, h in outline], place, sides)

    def stud(self, material: str, radius: float, place: Matrix) -> None:
        """A rivet's head, pointing along Z."""
        dome = [(radius, 0), (radius * 0.7, radius * 0.5), (0, radius * 0.7)]
        self.lathe(material, dome, place, 6)

    def _add_projected(
        self, mesh: bmesh.types.BMesh, material: str, place: Matrix, axes: list[int]
    ) -> None:
        layer = mesh.loops.layers.uv.new()
        mesh.normal_update()
        for face in mesh.faces:
            facing = [abs(component) for component in face.normal]
            u, v = (axis for axis in axes if axis != facing.index(max(facing)))
            for loop in face.loops:
                loop[layer].uv = (loop.vert.co[u], loop.vert.co[v])
        self._add(mesh, material, place)

    def _add(self, mesh: bmesh.types.BMesh, material: str, place: Matrix) -> None:
        first = len(self.points)
        shift = Vector((self.random.random(), self.random.random()))
        tint = self.random.uniform(0.68 if material == "wood" else 0.9, 1)
        layer = mesh.loops.layers.uv.active
        mesh.verts.index_update()
        self.points += [place @ vertex.co for vertex in mesh.verts]
        for face in mesh.faces:
            corners = [first + vertex.index for vertex in face.verts]
            uvs = [loop[layer].uv + shift for loop in face.loops]
            self.faces.append(Face(corners, [(uv.x, uv.y) for uv in uvs], material, tint))
        mesh.free()

    def finish(self, *, grounded: bool = True, smooth: float = 50) -> bpy.types.Object:
        """Adds the shape to the scene, with tints and occlusion in its vertex colours."""
        mesh = bpy.data.meshes.new(self.name)
        mesh.from_pydata(self.points, [], [face.corners for face in self.faces])
        materials = sorted({face.material for face in self.faces})
        for material in materials:
            mesh.materials.append(bpy.data.materials[material])
        mesh.uv_layers.new()
        mesh.color_attributes.new("Color", "BYTE_COLOR", "CORNER")
        uvs, colors = mesh.uv_layers[0].data, mesh.color_attributes["Color"].data
        tree = BVHTree.FromPolygons(self.points, [face.corners for face in self.faces])
        light = [openness(tree, vertex.co, vertex.normal, grounded) for vertex in mesh.vertices]
        for polygon, face in zip(mesh.polygons, self.faces, strict=True):
            polygon.material_index = materials.index(face.material)
            polygon.use_smooth = True
            for loop, corner, uv in zip(polygon.loop_indices, face.corners, face.uvs, strict=True):
                uvs[loop].uv = uv
                colors[loop].color = (*[face.tint * light[corner]] * 3, 1)
        mesh.use_auto_smooth = True
        mesh.auto_smooth_angle = math.radians(smooth)
        prop = bpy.data.objects.new(self.name, mesh)
        # Large faces stay flat and only their bevels look round. Tangents need triangles.
        prop.modifiers.new("normals", "WEIGHTED_NORMAL").keep_sharp = True
        prop.modifiers.new("triangles", "TRIANGULATE").keep_custom_normals = True
        bpy.context.scene.collection.objects.link(prop)
        return prop


def openness(tree: BVHTree, point: Vector, normal: Vector, grounded: bool) -> float:
    """How much light reaches a vertex, by cosine-weighted rays on a golden spiral."""
    rays, reach, darkest = 32, 0.35, 0.45
    frame = normal.to_track_quat("Z", "Y")
    origin = point + normal * 0.02
    free = 0
    for ray in range(rays):
        share, angle = (ray + 0.5) / rays, ray * math.pi * (3 - math.sqrt(5))
        radius = math.sqrt(share)
        local = Vector((radius * math.cos(angle), radius * math.sin(angle), math.sqrt(1 - share)))
        direction = frame @ local
        hits_ground = grounded and (origin + direction * reach).z < 0
        free += not hits_ground and tree.ray_cast(origin, direction, reach)[0] is None
    return darkest + (1 - darkest) * free / rays
