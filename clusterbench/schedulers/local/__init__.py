"""Workers as processes of the machine that holds the run directory."""
