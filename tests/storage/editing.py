"""A model file's content as plain values, to be changed and loaded under a fitting checksum."""

import copy
import tempfile
from pathlib import Path

import nearkin
from nearkin.storage.archive import read_archive, write_archive
from nearkin.storage.values import decode, encode


def reloaded(model):
    with tempfile.TemporaryDirectory() as folder:
        nearkin.save(model, Path(folder, "m"))
        return nearkin.load(Path(folder, "m"))


def content_of(model):
    with tempfile.TemporaryDirectory() as folder:
        nearkin.save(model, Path(folder, "m"))
        with Path(folder, "m").open("rb") as file:
            return decode(*read_archive(file, "m")[:2])


def places(node, path=()):
    """The path to every value, with that value. Of a list's like items, only the first counts."""
    children = dict(node) if isinstance(node, dict) else {}
    if isinstance(node, list):
        kinds = [item.get("type") if isinstance(item, dict) else type(item) for item in node]
        children = {kinds.index(kind): node[kinds.index(kind)] for kind in kinds}
    for key, child in children.items():
        yield (*path, key), child
        yield from places(child, (*path, key))


def load_changed(content, path, change):
    """Load with ``change`` applied to the value at a path, such as ``"model.values.0"``."""
    if isinstance(path, str):
        path = [int(key) if key.isdigit() else key for key in path.split(".")]

    def changed(node, keys):
        if not keys:
            return change(node) if callable(change) else change
        node = copy.copy(node)
        node[keys[0]] = changed(node[keys[0]], keys[1:])
        return node

    with tempfile.TemporaryDirectory() as folder:
        write_archive(Path(folder, "m"), encode(changed(content, path), arrays := []), arrays)
        return nearkin.load(Path(folder, "m"))
