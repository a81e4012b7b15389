"""The shipped contract, on each instrument."""

import pytest

from pm_ingest import testing
from pm_ingest.instruments.adapter import Adapter


class TestFluorcam(testing.InstrumentContract):
    instrument = "fluorcam"


class TestPolar(testing.InstrumentContract):
    instrument = "polar"


class TestLabelme(testing.InstrumentContract):
    instrument = "labelme"


class TestPhotos(testing.InstrumentContract):
    instrument = "photos"


def test_an_adapter_must_discover_and_read():
    with pytest.raises(TypeError, match=r"discover.*read"):
        Adapter(None)
