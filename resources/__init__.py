"""Presets, samples, trained priors and the icon."""
