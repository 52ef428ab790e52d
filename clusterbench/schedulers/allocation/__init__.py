"""Workers on the nodes that the command already holds. Nothing is submitted."""
