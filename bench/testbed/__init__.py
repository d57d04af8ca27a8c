"""What the benchmarks start, drive and observe."""
