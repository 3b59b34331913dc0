"""Files for papers and for other programs. Nothing here needs a display."""
