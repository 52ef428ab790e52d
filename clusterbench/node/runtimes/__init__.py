"""Container runtimes. A new one is a file here and a line in `choice.RUNTIMES`."""
