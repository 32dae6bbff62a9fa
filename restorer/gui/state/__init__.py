"""What the window knows and does, with no widget in it."""
