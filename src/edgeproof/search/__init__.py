"""The genetic and quantum-inspired optimisers. All minimise, a whole population at a time."""

from edgeproof.search.double_chain import DoubleChainQuantumGA
from edgeproof.search.genetic import GeneticAlgorithm
from edgeproof.search.multi_objective import MultiObjectiveQuantum, ParetoResult
from edgeproof.search.problem import SearchResult
from edgeproof.search.quantum import QuantumGA

__all__ = [
    "DoubleChainQuantumGA",
    "GeneticAlgorithm",
    "MultiObjectiveQuantum",
    "ParetoResult",
    "QuantumGA",
    "SearchResult",
]
