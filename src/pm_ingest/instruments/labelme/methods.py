"""How a dataset of annotated photos was made, in sentences for a paper."""

from pm_ingest.store.records import Manifest


def methods(manifest: Manifest) -> str:
    text = "Colour photographs were annotated in Labelme, whose shapes became class masks."
    if share := manifest.recipe.get("keep_background"):
        text += f" Of the tiles with only background, {100 * share:g}% were kept."
    return text
