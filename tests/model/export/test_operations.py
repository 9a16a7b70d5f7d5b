import numpy as np

from gastudy.model.export.operations import Program, Result


def test_a_long_sum_is_split_into_short_ones_with_the_same_total():
    weights, values = np.random.default_rng(0).normal(size=(2, 350)).tolist()
    program = Program()
    total = program.weighted_sum(weights, values, 7)
    results = []
    for operation in program.operations:
        constant, *terms = (results[one.position] if isinstance(one, Result) else one for one in operation.arguments)
        assert len(terms) <= 200
        results.append(constant + np.dot(terms[::2], terms[1::2]))
    np.testing.assert_allclose(results[total.position], 7 + np.dot(weights, values))
