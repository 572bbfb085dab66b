"""State models on fixed-size moves: SMBR, SMBTR and SMBMA.

Equation numbers are those of "Algoritmic Trading System Based on State Model for Moving Average
in a Binary-Temporal Representation". Each model sorts rows into a few states and counts how often
the next move went up from each.
"""

from edgeproof.models.states.counting import StateClassifier, break_even_probability, lagged_moves
from edgeproof.models.states.refined import Folds
from edgeproof.models.states.smbma import SMBMAClassifier, binary_average
from edgeproof.models.states.smbr import SMBRClassifier
from edgeproof.models.states.smbtr import SMBTRClassifier

__all__ = [
    "Folds",
    "SMBMAClassifier",
    "SMBRClassifier",
    "SMBTRClassifier",
    "StateClassifier",
    "binary_average",
    "break_even_probability",
    "lagged_moves",
]
