import numpy as np

from streamproc_retrieval.columns import hash_text
from streamproc_retrieval.similarity import Embedding, ExampleQuery


def test_similarity_is_exact_and_identical_under_any_filter():
    """A cursor holds the last match's similarity, so it must not change with the other rows."""
    rng = np.random.default_rng(0)
    hair, clothing = (rng.random((1000, size), np.float32) for size in (32, 64))
    hair, clothing = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (hair, clothing))
    query = ExampleQuery([Embedding("model", hair[0], clothing[0])], [], use_clothing=True)

    def compute_similarities(rows):
        columns = {"hair_vector": hair, "clothing_vector": clothing, "has_clothing_vector": np.ones(1000, bool)}
        return query.find_similar(columns, np.isin(np.arange(1000), rows), hash_text("model"), 0)[1]

    similarities, weight = compute_similarities(np.arange(1000)), query.metric.clothing_weight
    np.testing.assert_allclose(similarities, (1 - weight) * hair @ hair[0] + weight * clothing @ clothing[0], atol=1e-4)
    for fraction in 0.01, 0.08, 0.5:
        rows = np.flatnonzero(rng.random(1000) < fraction)
        np.testing.assert_array_equal(compute_similarities(rows), similarities[rows])
