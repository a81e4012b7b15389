"""How a FluorCam dataset was made, in sentences for a paper."""

from pm_ingest.instruments.fluorcam.parameters import FORMULAS
from pm_ingest.store.records import Manifest


def methods(manifest: Manifest) -> str:
    start = "Chlorophyll fluorescence was recorded with a PSI FluorCam."
    if not manifest.choices.get("channels"):
        return f"{start} Its exported tables were read, and no images."
    return f"{start} {_values(manifest)} {_mask(manifest)}"


def _values(manifest: Manifest) -> str:
    parameters, recipe = manifest.choices["channels"], manifest.recipe
    low, high = recipe.get("range") or (0, 1)
    if manifest.choices.get("from_pictures"):
        names = ", ".join(parameters)
        if manifest.is_rgb:
            return f"Exported pseudo-colour pictures of {names} were kept in their colours."
        return (
            f"Approximate values of {names} were read back from exported pseudo-colour pictures, "
            f"on a scale from {low:g} to {high:g}."
        )
    text = f"The parameters were {', '.join(map(_with_formula, parameters))}."
    if any(parameter in FORMULAS for parameter in parameters):
        text += " Where the export had no image of one, it was computed for each pixel."
    if any("_Lss" in _with_formula(parameter) for parameter in parameters):
        text += " Lss denotes the steady state in the light."
    if recipe.get("palette"):
        text += f" Values from {low:g} to {high:g} were drawn in the palette {recipe['palette']}."
    return text


def _with_formula(parameter: str) -> str:
    if parameter not in FORMULAS:
        return parameter
    formula = FORMULAS[parameter]
    first, second = formula.frames
    if formula.denominator is None:
        return f"{parameter} = {first} - {second}"
    numerator = first if parameter == "Y_NO_Lss" else f"({first} - {second})"
    return f"{parameter} = {numerator}/{formula.denominator}"


def _mask(manifest: Manifest) -> str:
    if manifest.recipe.get("leaf_mask") == "none":
        return "Any automatic mask counted every pixel as leaf."
    if manifest.choices.get("from_pictures"):
        return "Any automatic mask parted the leaf from the picture's backdrop by colour."
    return "Any automatic mask kept the tissue whose fluorescence stood clear of the backdrop."
