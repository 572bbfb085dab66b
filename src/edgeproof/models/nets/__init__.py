"""Neural nets in JAX. Importing this package imports JAX."""

from edgeproof.models.nets.cnn_lstm import CNNLSTMRegressor
from edgeproof.models.nets.dlnn_ga import DLNNGARegressor
from edgeproof.models.nets.drcnn import DRCNNRegressor
from edgeproof.models.nets.gru_cnn import GRUCNNRegressor

__all__ = ["CNNLSTMRegressor", "DLNNGARegressor", "DRCNNRegressor", "GRUCNNRegressor"]
