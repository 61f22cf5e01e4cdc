"""Sentence embeddings from all-MiniLM-L6-v2, which is downloaded from the model hub."""

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from tokenizers import Padding, Tokenizer

BATCH = 64


def embed(sentences: list[str]) -> NDArray[np.float32]:
    """The mean of each sentence's token states, scaled to unit length, as the model's card asks."""
    tokenizer = Tokenizer.from_file(
        hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    ).compile()
    model = InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    sums = []
    for start in range(0, len(sentences), BATCH):
        batch = tokenizer.encode_batch(sentences[start : start + BATCH], padding=Padding())
        ids, mask = (
            np.array([getattr(e, name) for e in batch], np.int64)
            for name in ("ids", "attention_mask")
        )
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums.append(model.run(None, inputs)[0].sum(axis=1, where=mask[..., np.newaxis] > 0))
    vectors = np.concatenate(sums)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
