"""Chooses from the data whatever a recipe leaves open."""
