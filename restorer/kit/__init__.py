"""What plugin authors use: listing, checking and starting a package."""
