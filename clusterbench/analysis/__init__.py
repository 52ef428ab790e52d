"""What can be said of any run, whatever its question: failures, references, provenance and checks."""
