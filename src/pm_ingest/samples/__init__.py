"""Who is who: sample sheets, severity scales, duplicates and splitting."""
