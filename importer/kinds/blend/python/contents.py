"""Which objects are exported: those that Blender renders, and colliders."""

import re
from dataclasses import dataclass, field

import bpy

# Unreal's prefixes and Godot's suffixes for a shape that is never drawn.
COLLIDER_NAME = re.compile(r"(^|[ :|])U(CX|BX|SP|CP)_|[-_$](conv)?colonly(?![a-z])", re.IGNORECASE)


def is_named_as_collider(item: bpy.types.Object) -> bool:
    return any(COLLIDER_NAME.search(named.name) for named in (item, item.data) if named)


def is_below_collider(item: bpy.types.Object) -> bool:
    """An empty with such a name makes shapes of all that is below it."""
    parent = item.parent
    return bool(parent and not parent.data) and (
        is_named_as_collider(parent) or is_below_collider(parent)
    )


def instanced_collection(item: bpy.types.Object) -> bpy.types.Collection | None:
    return item.instance_collection if item.instance_type == "COLLECTION" else None


@dataclass
class Scope:
    """The scene, or a collection that has instances."""

    rendered: set[bpy.types.Object] = field(default_factory=set)
    # Hidden from renders, and there only to collide.
    colliders: set[bpy.types.Object] = field(default_factory=set)
    # Those two, with the parents and armatures that place them.
    needed: set[bpy.types.Object] = field(default_factory=set)

    def add(self, collection: bpy.types.Collection, is_rendered: bool) -> None:
        for item in collection.objects:
            # What is copied to its parent's vertices or faces shows only there.
            if item.parent and item.parent.instance_type in ("VERTS", "FACES"):
                continue
            if is_rendered and not item.hide_render:
                self.rendered.add(item)
            elif item.rigid_body or is_named_as_collider(item) or is_below_collider(item):
                self.colliders.add(item)
            else:
                continue
            self._need(item)

    def _need(self, first: bpy.types.Object) -> None:
        pending = [first]
        while pending:
            item = pending.pop()
            if item and item not in self.needed:
                self.needed.add(item)
                pending.append(item.parent)
                pending += [one.object for one in item.modifiers if one.type == "ARMATURE"]


class Contents:
    """The scopes of a scene. The key of its own is None."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene = scene
        self.scopes: dict[bpy.types.Collection | None, Scope] = {None: Scope()}
        self.collections: set[bpy.types.Collection] = set()
        # Those in a collection that the viewport shows.
        self._in_view: set[bpy.types.Object] = set()
        self._add_layer(bpy.context.view_layer.layer_collection, is_rendered=True, is_in_view=True)

        pending = [self.scopes[None]]
        while pending:
            for collection in filter(None, map(instanced_collection, pending.pop().rendered)):
                if collection not in self.scopes:
                    self.scopes[collection] = Scope()
                    self._add_collection(self.scopes[collection], collection, is_rendered=True)
                    pending.append(self.scopes[collection])
        needed = set().union(*(scope.needed for scope in self.scopes.values()))
        self.objects = sorted(needed, key=lambda item: item.name_full)
        # Kept here, since instancing is switched off for the exporter.
        self.instanced = {item: instanced_collection(item) for item in needed}

    def reveal(self) -> None:
        """Makes every object that is exported one that Blender evaluates and can select."""
        for item in self.objects:
            # Each change takes a pass over the whole scene.
            if item.hide_viewport or item.hide_select:
                item.hide_viewport = item.hide_select = False
            if item not in self._in_view:
                self.scene.collection.objects.link(item)
        bpy.context.view_layer.update()
        for item in [one for one in self.objects if one.hide_get()]:
            item.hide_set(False)

    def _add_layer(
        self, layer: bpy.types.LayerCollection, *, is_rendered: bool, is_in_view: bool
    ) -> None:
        collection = layer.collection
        is_rendered = is_rendered and not collection.hide_render
        is_hidden = layer.hide_viewport or collection.hide_viewport or collection.hide_select
        is_in_view = is_in_view and not is_hidden
        # A collection can be switched on again below one that is excluded.
        if not layer.exclude:
            self.scopes[None].add(collection, is_rendered)
            if is_rendered:
                self.collections.add(collection)
            if is_in_view:
                self._in_view.update(collection.objects)
        for child in layer.children:
            self._add_layer(child, is_rendered=is_rendered, is_in_view=is_in_view)

    def _add_collection(
        self, scope: Scope, collection: bpy.types.Collection, *, is_rendered: bool
    ) -> None:
        scope.add(collection, is_rendered)
        if is_rendered:
            self.collections.add(collection)
        for child in collection.children:
            self._add_collection(scope, child, is_rendered=is_rendered and not child.hide_render)
