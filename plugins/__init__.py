"""The built-in plugins, one a file. The registry finds them as it finds any other package."""
