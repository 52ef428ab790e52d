# Run the CPU stand-in in place of Tensile. Add `slurm:` settings here.
image: {build: .}
