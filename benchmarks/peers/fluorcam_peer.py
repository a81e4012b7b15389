"""What `pm-ingest fluorcam` does, with PlantCV: a mask, `analyze.yii`, two more ratios, tiles."""

import numpy as np
import xarray
from peer_pool import main, save_tiles
from plantcv import plantcv as pcv


def work(path, out):
    leaf = path.name.removesuffix("_Fm.tif")
    fo, fm, fp, ft = (
        pcv.readimage(str(path.with_name(f"{leaf}_{name}.tif")))[0]
        for name in ("Fo", "Fm", "Fp", "Ft_Lss")
    )
    mask = pcv.fill(pcv.threshold.otsu((fm >> 8).astype(np.uint8)), 100)
    frames = xarray.DataArray(
        np.stack([fo, fm], axis=-1)[..., None],
        dims=("x", "y", "frame_label", "measurement"),
        coords={"frame_label": ["F0", "Fm"], "measurement": ["t0"]},
        name="ojip_dark",
    )
    qy_max, _ = pcv.analyze.yii(frames, mask)
    pcv.outputs.clear()
    fm, fp, ft = (np.maximum(frame, 1, dtype=np.float32) for frame in (fm, fp, ft))
    image = np.stack([qy_max.values, (fp - ft) / ft, ft / fm], axis=-1, dtype=np.float32)
    image[mask == 0] = 0
    save_tiles(out / f"{leaf}.npz", image, mask // 255, 180, 0.1)


if __name__ == "__main__":
    main(work, "*_Fm.tif")
