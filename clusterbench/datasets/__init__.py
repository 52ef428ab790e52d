"""Record formats, synthetic datasets and the input benchmarks."""
