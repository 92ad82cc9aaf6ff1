"""Builds the scene's tree of nodes out of a glTF that holds each object once."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from urllib.parse import unquote

import bpy
from mathutils import Matrix

from contents import Contents, Scope, is_below_collider, is_named_as_collider
from evaluated import NAME, Instances
from linked_data import ORIGIN, Json
from node_extensions import implicit_shape

# A custom property with an object's place among those that are exported.
TAG = "lodestone_object"
LIGHTS, PHYSICS, SHAPES = "KHR_lights_punctual", "KHR_physics_rigid_bodies", "KHR_implicit_shapes"
MAX_NODES = 1_000_000
Y_UP = Matrix(((1, 0, 0, 0), (0, 0, 1, 0), (0, -1, 0, 0), (0, 0, 0, 1)))


def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def placement(place: Matrix) -> Json:
    """A node's keys for a matrix of Blender's. Rounding errors of an identity are left out."""
    if all(abs(value) < 1e-5 for row in place - Matrix() for value in row):
        return {}
    return {
        "matrix": [value for column in (Y_UP @ place @ Y_UP.transposed()).col for value in column]
    }


class Document:
    def __init__(
        self,
        path: Path,
        objects: list[bpy.types.Object],
        instances: Instances,
        lights: dict[bpy.types.Object, Json],
    ) -> None:
        self.folder, self.instances, self.lights = path.parent, instances, lights
        self.gltf: Json = json.loads(path.read_text(encoding="utf-8"))
        # The exporter's nodes and skins, of which each scope gets copies.
        self.templates: list[Json] = self.gltf.pop("nodes", [])
        self.skins: list[Json] = self.gltf.pop("skins", [])
        self.object_at = {
            number: objects[node["extras"].pop(TAG)]
            for number, node in enumerate(self.templates)
            if TAG in node.get("extras", {})
        }
        self.template_of = {item: number for number, item in self.object_at.items()}
        self.parents = {
            child: number
            for number, node in enumerate(self.templates)
            for child in node.get("children", [])
        }
        self.nodes: list[Json] = []
        self.copies: dict[int, list[int]] = defaultdict(list)
        self.extensions: Json = {LIGHTS: {"lights": []}, SHAPES: {"shapes": []}}

    def write(self, contents: Contents, report: Json, folder: Path) -> None:
        roots = self._add_scope(contents, [None])
        scene = self.gltf["scenes"][self.gltf.get("scene", 0)] | {"nodes": roots}
        self.gltf |= {"scene": 0, "scenes": [scene], "nodes": self.nodes, "report": report}
        self.gltf["extensions"] = self.gltf.get("extensions", {}) | self.extensions
        self.gltf["extensionsUsed"] = [*self.gltf.get("extensionsUsed", []), PHYSICS, SHAPES]
        self._retarget_animations()
        self._keep_used("meshes", "mesh", self.nodes)
        primitives = [one for mesh in self.gltf["meshes"] for one in mesh["primitives"]]
        self._keep_used("materials", "material", primitives)
        for mesh in self.gltf["meshes"]:
            mesh["name"] = mesh.get("extras", {}).pop(NAME, mesh.get("name", ""))
        (folder / "model.bin").write_bytes(self._gather_data(folder))
        (folder / "model.json").write_text(json.dumps(self.gltf), encoding="utf-8")

    def _add(self, node: Json) -> int:
        if len(self.nodes) == MAX_NODES:
            raise RuntimeError(f"with its instances it has over {MAX_NODES} objects")
        self.nodes.append(node)
        return len(self.nodes) - 1

    def _add_scope(self, contents: Contents, trail: list[bpy.types.Collection | None]) -> list[int]:
        """Copies the nodes of the last scope in `trail`, and returns their roots."""
        scope = contents.scopes[trail[-1]]
        templates = sorted(self.template_of[one] for one in scope.needed if one in self.template_of)
        roots = [number for number in templates if number not in self.parents]
        copy_of: dict[int, int] = {}
        for root in roots:
            self._copy_tree(root, scope, copy_of)

        skin_of: dict[int, int] = {}
        for template, number in copy_of.items():
            node, item = self.nodes[number], self.object_at.get(template)
            if item:
                self._fill(number, item, scope)
            if "skin" in node:
                if node["skin"] not in skin_of:
                    skin_of[node["skin"]] = self._copy_skin(self.skins[node["skin"]], copy_of)
                node["skin"] = skin_of[node["skin"]]
            collection = contents.instanced.get(item) if item in scope.rendered else None
            if collection and collection not in trail:
                inner = self._add_scope(contents, [*trail, collection])
                offset = placement(Matrix.Translation(-collection.instance_offset))
                if offset:
                    inner = [self._add({"name": collection.name, "children": inner, **offset})]
                node["children"] += inner
        return [copy_of[root] for root in roots]

    def _copy_tree(self, root: int, scope: Scope, copy_of: dict[int, int]) -> None:
        """Bones have no object, and are copied with their armature."""
        pending: list[tuple[int, list[int]]] = [(root, [])]
        while pending:
            template, siblings = pending.pop()
            if template in self.object_at and self.object_at[template] not in scope.needed:
                continue
            children: list[int] = []
            copy_of[template] = self._add(self.templates[template] | {"children": children})
            siblings.append(copy_of[template])
            self.copies[template].append(copy_of[template])
            below = self.templates[template].get("children", [])
            pending += [(child, children) for child in reversed(below)]

    def _copy_skin(self, skin: Json, copy_of: dict[int, int]) -> int:
        copy = skin | {"joints": [copy_of[joint] for joint in skin["joints"]]}
        copy.pop("skeleton", None)
        self.gltf.setdefault("skins", []).append(copy)
        return len(self.gltf["skins"]) - 1

    def _fill(self, number: int, item: bpy.types.Object, scope: Scope) -> None:
        """Gives a node what its object is in this scope: rendered, a collider, or only a parent."""
        node, is_rendered = self.nodes[number], item in scope.rendered
        node["extensions"] = {}
        node["extras"] = node["extras"] | {ORIGIN: json.loads(item[ORIGIN])}
        node["name"] = node["extras"][ORIGIN]["name"]
        mesh = node.pop("mesh", None)
        if item in self.instances.hollow:
            mesh = None
        scattered = self.instances.shown.get(item, [])
        if mesh is None and len(scattered) == 1 and not placement(scattered[0][1]):
            mesh, scattered = self._carried_mesh(scattered[0][0])[1], []

        is_named = is_named_as_collider(item) or is_below_collider(item)
        is_collider = item in scope.colliders
        if mesh is not None and (is_rendered or (is_collider and is_named)):
            node["mesh"] = mesh
        if is_rendered or is_collider:
            self._add_collider(node, item, mesh)
        else:
            node.pop("extras", None)
        if not is_rendered:
            for key in ("camera", "skin", "weights"):
                node.pop(key, None)
            return

        if item in self.lights:
            lights = self.extensions[LIGHTS]["lights"]
            node["extensions"][LIGHTS] = {"light": len(lights)}
            lights.append(self.lights[item])
        for carrier, place in scattered:
            name, mesh = self._carried_mesh(carrier)
            if mesh is not None:
                node["children"].append(self._add({"name": name, "mesh": mesh, **placement(place)}))

    def _carried_mesh(self, carrier: int) -> tuple[str, int | None]:
        item = self.instances.carriers[carrier]
        return item.data[NAME], self.templates[self.template_of[item]].get("mesh")

    def _add_collider(self, node: Json, item: bpy.types.Object, mesh: int | None) -> None:
        shape, body = implicit_shape(item), item.rigid_body
        geometry: Json
        if shape:
            shapes = self.extensions[SHAPES]["shapes"]
            geometry = {"shape": len(shapes)}
            shapes.append(shape)
        elif body and body.collision_shape != "COMPOUND" and mesh is not None:
            is_convex = body.collision_shape == "CONVEX_HULL"
            geometry = {"node": self._add({"mesh": mesh}), "convexHull": is_convex}
        else:
            return
        node["extensions"][PHYSICS] = {"collider": {"geometry": geometry}}
        if body and (body.type == "ACTIVE" or body.kinematic):
            node["extras"] = {"static": False} | node.get("extras", {})

    def _retarget_animations(self) -> None:
        """A channel moves every copy of its node."""
        for animation in self.gltf.get("animations", []):
            animation["channels"] = [
                channel | {"target": channel["target"] | {"node": copy}}
                for channel in animation["channels"]
                for copy in self.copies[channel["target"].get("node")]
                if channel["target"]["path"] != "weights" or "mesh" in self.nodes[copy]
            ]
        animations = self.gltf.get("animations", [])
        self.gltf["animations"] = [one for one in animations if one["channels"]]

    def _keep_used(self, collection: str, key: str, users: list[Json]) -> None:
        numbers: dict[int, int] = {}
        for user in (user for user in users if key in user):
            user[key] = numbers.setdefault(user[key], len(numbers))
        self.gltf[collection] = [self.gltf[collection][old] for old in numbers]

    def _gather_data(self, folder: Path) -> bytes:
        """The one buffer. An image that is one of the inputs gets that file's number instead."""
        buffers = self.gltf.get("buffers")
        data = bytearray(
            (self.folder / unquote(buffers[0]["uri"])).read_bytes() if buffers else b""
        )
        # Of two equal files the one with the name that the exporter has kept is meant.
        inputs = defaultdict(list)
        for path in sorted(folder.glob("input-*/*")):
            if path.suffix != ".blend":
                inputs[digest(path)].append(path)
        for image in self.gltf.get("images", []):
            path = self.folder / unquote(image.pop("uri"))
            twins = inputs.get(digest(path))
            if twins:
                meant = next((twin for twin in twins if twin.stem == path.stem), twins[0])
                image["input"] = int(meant.parent.name.removeprefix("input-"))
                continue
            views, content = self.gltf.setdefault("bufferViews", []), path.read_bytes()
            image["bufferView"] = len(views)
            views.append({"buffer": 0, "byteOffset": len(data), "byteLength": len(content)})
            data += content
        self.gltf["buffers"] = [{"byteLength": len(data)}] if data else []
        return bytes(data)
