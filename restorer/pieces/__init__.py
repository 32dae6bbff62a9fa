"""Cuts a restoration into pieces that fit in memory, keeps them, and puts them together."""
