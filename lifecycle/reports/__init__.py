"""What is read off stored lives: figures, comparisons, exports and benchmarks."""
