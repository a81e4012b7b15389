import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from kit import write_leaves, write_scores

from pm_ingest import ingest, open_dataset

PAGE = Path(__file__).parents[2] / "docs/r.md"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with arrow")
@pytest.mark.parametrize("compress", [False, True])
def test_the_page_runs(source, tmp_path, compress):
    out, sheet = tmp_path / "datasets/fluorcam", write_scores(tmp_path / "s.csv", {0: 0, 1: 50})
    ingest(
        "fluorcam",
        write_leaves(source, range(2)),
        out=out,
        sheet=sheet,
        tile="32x48",
        compress=compress,
    )
    blocks = re.findall(r"```r\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    saving = 'writeBin(as.numeric(c(pixels, mask)), "tile.bin")'
    (tmp_path / "page.R").write_text("\n".join([*blocks, saving]))
    printed = subprocess.check_output(["Rscript", "page.R"], cwd=tmp_path, text=True)
    assert re.search(r"moderate +0\.8", printed)
    tile = open_dataset(out, "all")[1]
    by_columns = np.concatenate([tile["image"].ravel("F"), tile["mask"].ravel("F")])
    np.testing.assert_array_equal(np.fromfile(tmp_path / "tile.bin"), by_columns)
