"""Which releases have a fault, and which pass or option brings it in."""
