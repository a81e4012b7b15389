"""One adapter per instrument: it finds captures, and turns each into a `Capture`."""
