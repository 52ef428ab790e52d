"""Where a Tensile shard's partial logic files are kept."""

PARTIALS = "3_LibraryLogic"  # in the task's results folder
REPLACED_PARTIALS = "replaced"  # in an attempt's folder: those that were there when it published its own
