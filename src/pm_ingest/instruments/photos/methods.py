"""How a dataset of leaf photos was made, in sentences for a paper."""

from pm_ingest.store.records import Manifest


def methods(manifest: Manifest) -> str:
    recipe = manifest.recipe
    sentences = ["Leaves were photographed in colour."]
    if recipe["leaf_mask"] == "none":
        sentences.append("Any automatic mask counted every pixel as leaf.")
    else:
        sentences.append("Any automatic mask parted the leaf from its backdrop by colour.")
    if any(recipe["tile"]) and recipe["leaf_mask"] == "none":
        sentences.append("Each image was fitted into one tile without distortion.")
    elif any(recipe["tile"]):
        sentences.append(
            "Each image was cropped to its leaf, laid horizontal and fitted into one tile "
            "without distortion."
        )
    if recipe["remove_background"]:
        sentences.append("The background was blackened.")
    if recipe["estimate_severity"]:
        sentences.append(
            "Severity was estimated as the share of the leaf that was whiter, yellower or browner "
            "than healthy tissue."
        )
    return " ".join(sentences)
