"""What the window shows. Widgets read and change the state, and compute nothing."""
