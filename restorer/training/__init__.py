"""Training of the learned prior on a folder of clean images. Needs the `train` extra."""
