"""How a polarization dataset was made, in sentences for a paper."""

from pm_ingest.store.records import Manifest

_DEMOSAICING = {
    "guided": "interpolation of each angle's difference from the blurred mosaic",
    "bilinear": "bilinear interpolation",
    "superpixel": "taking one pixel for each 2 x 2 block",
}
_DERIVED = {
    "dop": "the degree of linear polarization DoP = sqrt(S1^2 + S2^2)/S0",
    "aop": "the angle of polarization AoP = atan2(S2, S1)/2",
}


def methods(manifest: Manifest) -> str:
    recipe = manifest.recipe
    s0 = "I0 + I90" if recipe["s0"] == "pair" else "(I0 + I45 + I90 + I135)/2"
    derived = [name for name in _DERIVED if any(c.startswith(name) for c in manifest.channels)]
    sentences = ["Polarization was recorded at 0, 45, 90 and 135 degrees."]
    if recipe.get("calibration"):
        sentences.append("Frames were corrected with a calibration of the camera.")
    sentences += [
        f"Any micro-polarizer mosaic was demosaiced by {_DEMOSAICING[recipe['demosaic']]}.",
        f"The Stokes parameters were S0 = {s0}, S1 = I0 - I90 and S2 = I45 - I135.",
    ]
    if derived:
        sentences.append(f"From them followed {' and '.join(_DERIVED[name] for name in derived)}.")
    if derived and recipe["median"] > 1:
        filtered = " and to ".join(
            "DoP" if name == "dop" else "the S1 and S2 that gave AoP" for name in derived
        )
        side = recipe["median"]
        sentences.append(f"A {side} x {side} median filter was applied to {filtered}.")
    if recipe["leaf_mask"] == "none":
        sentences.append("Any automatic mask counted every pixel as leaf.")
    else:
        sentences.append(
            "Any automatic mask kept what was clearly brighter than the dark backdrop."
        )
    return " ".join(sentences)
