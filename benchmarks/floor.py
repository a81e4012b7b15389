"""The least that an ingest could do: python floor.py SOURCE [OUT BYTES FILES]

On two threads, it reads every file. With OUT, it also decodes each JPEG, and writes and syncs
BYTES, divided among FILES.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def read(path):
    data = path.read_bytes()
    if len(sys.argv) > 2 and path.suffix.lower() == ".jpg":
        import simplejpeg

        simplejpeg.decode_jpeg(data)


def write(path, data):
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


with ThreadPoolExecutor(2) as pool:
    list(pool.map(read, (path for path in Path(sys.argv[1]).rglob("*") if path.is_file())))
    if len(sys.argv) > 2:
        out, size, count = Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
        out.mkdir(parents=True)
        block = b"\1" * (size // count)
        list(pool.map(lambda index: write(out / str(index), block), range(count)))
