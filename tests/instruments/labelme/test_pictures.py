"""The mask must lie on the picture that it was drawn on."""

import base64
import io
import json

import numpy as np
import pytest
from kit import assembled, captures, reasons, statuses, table
from PIL import ExifTags, Image

from pm_ingest import IngestError, ingest

TO_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def scene(left=10, shape=(90, 131)):
    """A green leaf, off centre, on a dark gradient."""
    rgb = np.zeros((*shape, 3), np.uint8)
    rgb[..., 2] = np.linspace(0, 80, shape[1])
    rgb[8:40, left : left + 50] = 0, 220, 0
    return rgb


def as_stored(rgb, orientation):
    picture = Image.fromarray(rgb)
    return np.asarray(picture.transpose(TO_STORED[orientation]) if orientation > 1 else picture)


def encoded(rgb, orientation=1, kind="JPEG", quality=95):
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET-FIELD"
    Image.fromarray(as_stored(rgb, orientation)).save(file, kind, exif=exif, quality=quality)
    return file.getvalue()


def annotate(path, seen, embed=False, **keys):
    """Outline the leaf of the picture that the annotator saw."""
    rows, cols = np.nonzero(seen[..., 1] > 128)
    corners = [[int(cols.min()), int(rows.min())], [int(cols.max()), int(rows.max())]]
    annotation = {
        "version": "5.5.0",
        "shapes": [{"label": "leaf", "shape_type": "rectangle", "points": corners}],
        "imagePath": f"{path.stem}.jpg",
        "imageData": base64.b64encode(encoded(seen, quality=60)).decode() if embed else None,
        "imageHeight": seen.shape[0],
        "imageWidth": seen.shape[1],
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(annotation | keys))


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def assert_shows(out, capture_id, upright):
    image, mask = assembled(out, capture_id)
    assert np.array_equal(mask, upright[..., 1] > 128)
    assert np.array_equal(image[..., 1] > 110, mask)
    return image


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("version", ["5.5.0", "3.6.0"])
def test_every_orientation(source, out, orientation, embed, version):
    put(source / "a.png", encoded(scene(), orientation, "PNG"))
    seen = scene() if version == "5.5.0" else as_stored(scene(), orientation)
    annotate(source / "a.json", seen, embed, version=version, imagePath="a.png")
    ingest("labelme", source, out=out, tile=32, keep_background=1)
    # Lossless equality shows that the original was used, and not the embedded JPEG.
    assert np.array_equal(assert_shows(out, "a", scene()), scene())


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_large_original_is_recognised_in_its_embedded_copy(source, out, orientation):
    large = scene(shape=(1501, 2003))
    put(source / "a.jpg", encoded(large, orientation))
    annotate(source / "a.json", large, embed=True)
    assert ingest("labelme", source, out=out, tile=64).flags == {}


@pytest.mark.parametrize("drawn_on", [None, "upright"])
def test_x_anylabeling_draws_on_the_stored_pixels(source, out, drawn_on):
    put(source / "a.jpg", encoded(scene(), 3))
    annotate(source / "a.json", scene() if drawn_on else as_stored(scene(), 3), version="2.4.0")
    ingest("labelme", source, out=out, tile=64, drawn_on=drawn_on)
    assert_shows(out, "a", scene())


def test_labelme_does_not_see_an_orientation_in_xmp(source, out):
    stored = as_stored(scene(), 3)
    Image.fromarray(stored).save(source / "a.jpg", quality=95, xmp=b'<x tiff:Orientation="3"/>')
    annotate(source / "a.json", stored)
    ingest("labelme", source, out=out, tile=64)
    assert_shows(out, "a", scene())


@pytest.mark.parametrize(
    ("annotation", "photo", "image_path"),
    [
        ("a.json", "a.JPG", "C:\\Users\\lab\\old\\a.jpg"),
        ("a.json", "a.jpg", "renamed since.jpg"),
        ("labels/a.json", "images/a.jpg", "..\\images\\a.jpg"),
        ("labels/a.json", "images/a.jpg", "a.jpg"),
        ("labels/day2/a.json", "images/day2/a.jpg", "a.jpg"),
    ],
)
def test_the_photo_is_found_from_a_stale_path(source, out, annotation, photo, image_path):
    put(source / photo, encoded(scene()))
    put(source / "images/day1/a.jpg", encoded(scene(left=70)))
    annotate(source / annotation, scene(), imagePath=image_path)
    ingest("labelme", source, out=out, tile=64)
    assert_shows(out, annotation.removesuffix(".json"), scene())
    assert statuses(out)["images/day1/a.jpg"] == "ignored"


def test_another_days_photo_of_the_same_name_is_not_taken(source, out):
    put(source / "day1/a.jpg", encoded(scene()))
    annotate(source / "day1/a.json", scene())
    annotate(source / "day2/a.json", scene(left=70))
    assert "day2/a.json: its photo 'a.jpg' is neither" in reasons(
        ingest("labelme", source, out=out)
    )


def test_the_embedded_picture_outranks_another_of_its_name(source, out):
    put(source / "a.jpg", encoded(scene(left=14)))
    annotate(source / "a.json", scene(), embed=True)
    summary = ingest("labelme", source, out=out, tile=64)
    assert_shows(out, "a", scene())
    assert (summary.flags, statuses(out)["a.jpg"]) == ({"embedded_picture_used": ["a"]}, "ignored")


def test_the_embedded_picture_outranks_the_stem_and_the_disagreement_is_flagged(source, out):
    put(source / "x.jpg", encoded(scene()))
    put(source / "x_flip.jpg", encoded(scene()[:, ::-1]))
    annotate(source / "x_flip.json", scene(), embed=True, imagePath="x.jpg")
    summary = ingest("labelme", source, out=out, tile=64)
    assert_shows(out, "x_flip", scene())
    assert summary.flags == {"image_name_mismatch": ["x_flip"]}


@pytest.mark.parametrize(
    ("stale", "its_photo", "image_path"),
    [
        ("d1/b.json", "d1/b.jpg", "a.jpg"),
        ("d1/b.json", None, "a.jpg"),
        ("d2/a.json", "d2/a.jpg", "../d1/a.jpg"),
    ],
)
def test_a_stale_path_lays_no_mask_on_another_photo(source, out, stale, its_photo, image_path):
    put(source / "d1/a.jpg", encoded(scene()))
    annotate(source / "d1/a.json", scene())
    annotate(source / stale, scene(left=70), imagePath=image_path)
    if its_photo:
        put(source / its_photo, encoded(scene(left=70)))
    assert f"{stale}: names the photo d1/a.jpg, but" in reasons(ingest("labelme", source, out=out))
    assert list(captures(out).index) == ["d1/a"]


@pytest.mark.parametrize("image_path", ["../outside.jpg", "{}/outside.jpg", "..\\outside.jpg"])
def test_image_path_never_leads_outside_the_source(source, out, image_path):
    put(source.parent / "outside.jpg", encoded(scene()))
    annotate(source / "a.json", scene(), imagePath=image_path.format(source.parent))
    with pytest.raises(IngestError, match="neither under SOURCE nor embedded"):
        ingest("labelme", source, out=out)


@pytest.mark.parametrize("name", ["a.json", "a.jpg"])
def test_one_file_as_source_finds_its_partner(source, out, name):
    for stem in "ab":
        put(source / f"{stem}.jpg", encoded(scene()))
        annotate(source / f"{stem}.json", scene())
    ingest("labelme", source / name, out=out)
    assert statuses(out) == {"a.jpg": "used", "a.json": "used"}


def test_a_folder_as_phones_and_people_leave_it(source, out):
    noisy = np.random.default_rng(0).integers(0, 100, (90, 131, 3), np.uint8) + scene() // 2
    for name in ("good", "holed", "resized", "cut", "odd"):
        put(source / f"{name}.jpg", encoded(scene()))
        annotate(source / f"{name}.json", scene())
    put(source / "holed.jpg", encoded(noisy)[:2000] + encoded(noisy)[4000:])
    put(source / "resized.jpg", encoded(scene()[::2, ::2]))
    put(source / "cut.json", (source / "cut.json").read_bytes()[:100])
    put(source / "odd.json", (source / "odd.json").read_bytes().replace(b"leaf", b"rust spot"))
    for name in ("later.jpg", "._good.jpg", "good.AAE", "x-anylabeling-exif-backup/good.jpg"):
        put(source / name, encoded(scene()))
    put(source / "settings.json", b'{"zoom": 2}')
    summary = ingest("labelme", source, out=out, tile=64)
    assert list(captures(out).index) == ["good"]
    for cause in ("holed.jpg: is a truncated", "before it was resized", "cut.json: is cut short"):
        assert cause in reasons(summary)
    assert summary.ignored["not yet annotated: no JSON was drawn on it"] == ["later.jpg"]
    assert statuses(out)["settings.json"] == statuses(out)["._good.jpg"] == "ignored"
    (notice,) = (notice for notice in summary.notices if notice.kind == "unknown_labels")
    assert "rust spot" in notice.message
    assert "rust spot: 1 shapes" in notice.items
    assert not any(b"SECRET" in path.read_bytes() for path in out.rglob("*") if path.is_file())


def test_background_tiles_are_dropped_unless_asked_for(source, out):
    put(source / "a.jpg", encoded(scene(shape=(320, 320))))
    annotate(source / "a.json", scene(shape=(320, 320)))
    ingest("labelme", source, out=out, tile=32)
    assert table(out, "tiles").foreground.min() > 0
    ingest("labelme", source, out=out, tile=32, keep_background=0.5)
    assert 30 < (table(out, "tiles").foreground == 0).sum() < 66
