"""One module for each kind of file, and one for the terminal."""
