"""Container images: build, export, push."""
