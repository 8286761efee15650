"""Texts as vectors of 384 numbers, by all-MiniLM-L6-v2 from Hugging Face."""

import numpy as np
from scipy import sparse

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH, MOST_TOKENS = 64, 64
#: A token that makes up this share of all tokens has half the weight of a very rare one.
HALF_WEIGHT_SHARE = 1e-3


def encode(texts):
    """The mean of each text's last hidden states, at length 1."""
    return _at_length_one(_mean_states(_token_ids(texts)))


def encode_by_tokens(texts):
    """The weighted mean of the vectors that each text's tokens have alone (Arora et al., 2017).

    The model runs once for each distinct token, so 200,000 texts take seconds.
    """
    marked = _token_ids(texts)
    opening, closing = marked[0][0], marked[0][-1]
    tokens = np.concatenate([ids[1:-1] for ids in marked])
    owners = np.repeat(np.arange(len(texts)), [len(ids) - 2 for ids in marked])
    distinct, positions = np.unique(tokens, return_inverse=True)
    vectors = _mean_states([[opening, token, closing] for token in distinct])
    shares = np.bincount(positions) / len(tokens)
    weights = (1 / (1 + shares / HALF_WEIGHT_SHARE)).astype(np.float32)
    bags = sparse.csr_array((weights[positions], (owners, positions)))
    return _at_length_one(bags @ (vectors - vectors.mean(axis=0)))


def _token_ids(texts):
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    return [tokenizer.encode(text).ids for text in texts]


def _mean_states(id_lists):
    import onnxruntime
    from huggingface_hub import hf_hub_download

    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    lengths = np.array(list(map(len, id_lists)))
    by_length, means = np.argsort(lengths), np.empty((len(lengths), 384), np.float32)
    for start in range(0, len(lengths), BATCH):
        rows = by_length[start : start + BATCH]
        is_token = np.arange(lengths[rows].max()) < lengths[rows, None]
        ids, mask = np.zeros(is_token.shape, np.int64), is_token.astype(np.int64)
        ids[is_token] = np.concatenate([id_lists[row] for row in rows])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        sums = np.einsum("rtd,rt->rd", session.run(None, inputs)[0], mask)
        means[rows] = sums / lengths[rows, None]
    return means


def _at_length_one(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
