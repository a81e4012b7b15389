"""Published versions in the formats that other programs read."""
