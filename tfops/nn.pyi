# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.norms import batch_normalization as batch_normalization
from tfops._tensors.activations import bias_add as bias_add
from tfops._tensors.activations import elu as elu
from tfops._tensors.embedding_lookup import embedding_lookup as embedding_lookup
from tfops._tensors.sparse_embedding_lookup import embedding_lookup_sparse as embedding_lookup_sparse
from tfops._tensors.activations import gelu as gelu
from tfops.math import in_top_k as in_top_k
from tfops._tensors.losses import l2_loss as l2_loss
from tfops.math import l2_normalize as l2_normalize
from tfops._tensors.activations import leaky_relu as leaky_relu
from tfops.math import log_softmax as log_softmax
from tfops._tensors.norms import moments as moments
from tfops._tensors.activations import relu as relu
from tfops._tensors.activations import relu6 as relu6
from tfops._tensors.sparse_embedding_lookup import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse
from tfops._tensors.activations import selu as selu
from tfops.math import sigmoid as sigmoid
from tfops._tensors.losses import sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits
from tfops._tensors.activations import silu as silu
from tfops.math import softmax as softmax
from tfops._tensors.losses import softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits
from tfops.math import softplus as softplus
from tfops.math import softsign as softsign
from tfops._tensors.losses import sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits
from tfops._tensors.activations import silu as swish
from tfops.math import tanh as tanh
from tfops.math import top_k as top_k
from tfops._tensors.losses import weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits

__all__ = [
    "batch_normalization",
    "bias_add",
    "elu",
    "embedding_lookup",
    "embedding_lookup_sparse",
    "gelu",
    "in_top_k",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "log_softmax",
    "moments",
    "relu",
    "relu6",
    "safe_embedding_lookup_sparse",
    "selu",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "softsign",
    "sparse_softmax_cross_entropy_with_logits",
    "swish",
    "tanh",
    "top_k",
    "weighted_cross_entropy_with_logits",
]
