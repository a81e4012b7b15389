"""The small, unmasked picture that a capture's shard holds, on which its mask can be judged."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from pm_ingest.formats.images import encode_jpeg
from pm_ingest.imaging.arrays import Array
from pm_ingest.store.shards import SHARD_DAMAGE, damaged_shard

_QUALITY = 85


class Overview(NamedTuple):
    """The leaf and what lies around it, as the instrument saw it: before masking or posing."""

    picture: Array
    """uint8 RGB. One that is to be stored may also be a plane of grey."""
    mask: Array
    """Class ids, of the picture's size. A lesion smaller than a pixel here still marks one."""
    box: tuple[int, int, int, int]
    """The top, left, rows and cols of what it shows, in pixels of the upright frame."""
    frame_shape: tuple[int, int]

    def arrays(self) -> dict[str, Array]:
        """As a shard stores it, by member."""
        jpeg = encode_jpeg(self.picture, _QUALITY)
        return {
            "overview_jpeg": np.frombuffer(jpeg, np.uint8),
            "overview_mask_png": cv2.imencode(".png", self.mask)[1],
            "overview_place": np.array([*self.box, *self.frame_shape], np.int64),
        }


def read_overview(shard: Path) -> Overview | None:
    """None if the shard has none, as in format 1."""
    try:
        with np.load(shard) as arrays:
            if "overview_jpeg" not in arrays:
                return None
            picture = simplejpeg.decode_jpeg(arrays["overview_jpeg"])
            mask = np.asarray(cv2.imdecode(arrays["overview_mask_png"], cv2.IMREAD_GRAYSCALE))
            top, left, rows, cols, *frame = arrays["overview_place"].tolist()
    except SHARD_DAMAGE as error:
        raise damaged_shard(shard, error) from None
    return Overview(picture, mask, (top, left, rows, cols), (frame[0], frame[1]))
