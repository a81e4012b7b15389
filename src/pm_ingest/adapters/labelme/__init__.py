"""Photos with Labelme JSON."""
