"""The data blocks of the palette."""
