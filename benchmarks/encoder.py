"""Sentences as vectors of 384 numbers, by all-MiniLM-L6-v2 from Hugging Face."""

import numpy as np

MODEL = "Xenova/all-MiniLM-L6-v2"
BATCH, MOST_TOKENS = 64, 64


def encode(texts):
    """The mean of each text's last hidden states, at length 1."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    by_length, vectors = np.argsort(list(map(len, texts))), np.empty((len(texts), 384), np.float32)
    for start in range(0, len(texts), BATCH):
        rows = by_length[start : start + BATCH]
        batch = tokenizer.encode_batch([texts[row] for row in rows])
        ids, mask = np.array([(each.ids, each.attention_mask) for each in batch]).swapaxes(0, 1)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        vectors[rows] = np.einsum("rtd,rt->rd", session.run(None, inputs)[0], mask)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
