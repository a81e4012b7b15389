"""Pictures of frames, to look at and annotate."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2

from pm_ingest.errors import BadFile, IngestError
from pm_ingest.instruments.capture import CapturePlan
from pm_ingest.instruments.polar.calibration_file import CalibrationFile
from pm_ingest.instruments.polar.frames import FrameReader
from pm_ingest.instruments.polar.image import PolarImage
from pm_ingest.instruments.polar.names import PREVIEWS, preview_name
from pm_ingest.instruments.polar.optics.pictures import preview_pictures
from pm_ingest.instruments.polar.recipe import PreviewSettings
from pm_ingest.instruments.source import scan_source

_MOST_WORKERS = 4


def write_previews(settings: PreviewSettings) -> Iterator[list[Path] | BadFile]:
    """Yield, for each capture, its three pictures or why it has none."""
    reader = FrameReader(settings)
    calibration = CalibrationFile(settings.calibration).load() if settings.calibration else None
    source = scan_source(settings.source, settings.exclude)
    plans, _ = reader.plan(source)
    if not plans:
        raise IngestError(f"{settings.source}: holds no .raw, TIFF, PNG or BMP frame")

    def write(plan: CapturePlan) -> list[Path] | BadFile:
        first_file = next(iter(plan.files.values()))
        try:
            frame = reader.read_from(source, plan)
            correction = calibration.correction_for(frame) if calibration else None
        except BadFile as error:
            return BadFile(error.reason, error.path or first_file)
        image = PolarImage(frame, settings, ("s0", "dop", "aop"), correction)
        channels = image.draw((slice(0, image.shape[0]), slice(0, image.shape[1])))
        beside = Path(source.files[first_file].location).parent
        paths = []
        for name, rgb in zip(PREVIEWS, preview_pictures(channels, settings.dop_max), strict=True):
            below = Path(preview_name(plan.capture_id, name))
            path = settings.out / below if settings.out else beside / below.name
            path.parent.mkdir(parents=True, exist_ok=True)
            aligned = cv2.resize(rgb, frame.shape[::-1], interpolation=cv2.INTER_NEAREST)
            path.write_bytes(cv2.imencode(".png", cv2.cvtColor(aligned, cv2.COLOR_RGB2BGR))[1].data)
            paths.append(path)
        return paths

    with ThreadPoolExecutor(min(cv2.getNumberOfCPUs(), _MOST_WORKERS)) as pool:
        yield from pool.map(write, sorted(plans, key=lambda plan: plan.capture_id))
