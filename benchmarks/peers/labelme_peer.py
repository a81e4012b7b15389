"""What `pm-ingest labelme` does, with the reader and rasteriser of labelme 7.9."""

import numpy as np
from labelme import _utils
from labelme._label_file import read_label_file
from loguru import logger
from peer_pool import main, save_tiles


def work(path, out):
    annotation = read_label_file(filename=str(path))
    image = np.asarray(_utils.img_data_to_pil(annotation.image_data))
    mask, _ = _utils.shapes_to_label(
        img_shape=image.shape, shapes=annotation.shapes, label_name_to_value={"leaf": 1, "spore": 2}
    )
    save_tiles(out / f"{path.stem}.npz", image, mask.astype(np.uint8), 512, 0)


if __name__ == "__main__":
    logger.remove()
    main(work, "*.json")
