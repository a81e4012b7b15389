from kit import write_leaf

from pm_ingest import ingest


def grow(source, out, *numbers, **options):
    """Add leaves that each have a shard of their own, and ingest."""
    for number in numbers:
        write_leaf(source / f"leaf{number:02d}", number, Fo=2000 + 10 * number)
    return ingest("fluorcam", source, out=out, tile=32, **options)


def stored(root):
    paths = (*root.glob("shards/*/*"), *root.glob("versions/*/*"))
    return {path.relative_to(root): path.read_bytes() for path in paths}
