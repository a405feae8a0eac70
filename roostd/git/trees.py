"""Make a commit's tree with some files replaced, reading only the folders on the way."""

from collections.abc import Callable, Iterable, Mapping

from roost_protocol import RoostError
from roostd.git.objects import TREE, Entry, parse_tree, spell_tree
from roostd.git.run import git

Listing = dict[str, Entry]


def folders_above(paths: Iterable[str]) -> set[str]:
    found = {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in found:
            found.add(path)
    return found


async def read_folders(
    root: str, env: Mapping[str, str], head: str, folders: set[str], known: Mapping[str, Listing]
) -> dict[str, Listing]:
    """What these folders hold in that commit. Those that are `known` are not asked for again."""
    found = {folder: known[folder] for folder in folders & known.keys()}
    for depth in sorted({_depth(folder) for folder in folders - found.keys()}):
        wanted: dict[str, str] = {}
        for folder in (it for it in folders - found.keys() if _depth(it) == depth):
            parent, _, name = folder.rpartition("/")
            found[folder] = {}
            if not folder and head:
                wanted[folder] = f"{head}^{{tree}}"
            elif (entry := found[parent].get(name)) and entry.mode == TREE:
                wanted[folder] = entry.id
        if wanted:
            asked = "".join(f"{name}\n" for name in wanted.values()).encode()
            out, at = (await git(root, "cat-file", "--batch", env=env, stdin=asked)).out, 0
            for folder in wanted:
                start = out.index(b"\n", at) + 1
                if not (size := out[at:start].split()[-1]).isdigit():
                    raise RoostError("failed", f"{root} lacks a tree of its HEAD: run `git fsck`")
                at = start + int(size) + 1
                found[folder] = parse_tree(out[start : at - 1], len(head))
    return found


def overlay(
    folders: Mapping[str, Listing], files: Mapping[str, Entry | None], put: Callable[[bytes], str]
) -> str:
    """None removes a file. `put` stores a tree, and gives its id."""
    listings = {folder: dict(listing) for folder, listing in folders.items()}
    for path, entry in files.items():
        parent, _, name = path.rpartition("/")
        if entry:
            listings[parent][name] = entry
        else:
            listings[parent].pop(name, None)
    for folder in sorted(listings.keys() - {""}, key=_depth, reverse=True):
        parent, _, name = folder.rpartition("/")
        if files.get(folder):
            continue  # A file has taken its place.
        if listings[folder]:
            listings[parent][name] = Entry(TREE, put(spell_tree(listings[folder])))
        elif name in listings[parent] and listings[parent][name].mode == TREE:
            del listings[parent][name]
    return put(spell_tree(listings[""]))


def _depth(folder: str) -> int:
    return folder.count("/") + bool(folder)
