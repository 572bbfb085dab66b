"""The genetic and quantum-inspired optimisers."""
