"""Apache Kafka for development, the tests and the benchmarks."""
