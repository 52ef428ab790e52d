"""What goes into a build: the Dockerfile, its context and the packages under test."""
