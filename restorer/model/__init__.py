"""What a restoration is made of: plugin contracts, recipes, problems and results."""
