"""Activations, losses and embedding lookups, with TensorFlow's names."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.activations": "bias_add elu gelu leaky_relu relu relu6 selu silu swish=silu",
        "_tensors.embedding_lookup": "embedding_lookup",
        "_tensors.losses": """
            l2_loss sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits
            sparse_softmax_cross_entropy_with_logits weighted_cross_entropy_with_logits
        """,
        "_tensors.norms": "batch_normalization moments",
        "_tensors.sparse_embedding_lookup": "embedding_lookup_sparse safe_embedding_lookup_sparse",
        "math": "in_top_k l2_normalize log_softmax sigmoid softmax softplus softsign tanh top_k",
    },
)
