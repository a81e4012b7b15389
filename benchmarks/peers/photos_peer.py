"""The grading paper's way: OpenCV decoding, and five rounds of GrabCut at 20% scale.

A user would draw each rectangle. Here they come from rectangles.json, beside SOURCE.
"""

import json

import cv2
import numpy as np
from peer_pool import main, save_synced


def work(path, out):
    rectangles = json.loads((path.parents[2] / "rectangles.json").read_text())
    rectangle = rectangles[f"{path.parent.name}/{path.name}"]
    photo = cv2.imread(str(path))
    small = cv2.resize(photo, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)
    marks, models = np.zeros(small.shape[:2], np.uint8), [np.zeros((1, 65)) for _ in range(2)]
    cv2.grabCut(small, marks, [side // 5 for side in rectangle], *models, 5, cv2.GC_INIT_WITH_RECT)
    col, row, width, height = rectangle
    image = cv2.resize(photo[row : row + height, col : col + width], (1024, 256))
    mask = cv2.resize(marks & 1, (1024, 256), interpolation=cv2.INTER_NEAREST)
    save_synced(out / f"{path.parent.name}-{path.stem}.npz", image=image, mask=mask)


if __name__ == "__main__":
    main(work, "*.jpg")
