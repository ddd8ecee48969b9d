"""Products in int16 against the same in fp64."""

import pytest
import torch

from nmt_cli.kernels import training_kernels
from nmt_cli.kernels.training.products import FixedPointProducts

pytestmark = pytest.mark.parametrize("kernels", training_kernels(), ids=lambda k: k.instruction_set)


def all_products(kernels, x, weight, outer):
    """The forward product, and the gradients of x and of the weight."""
    products, weight = FixedPointProducts(kernels), weight.clone().requires_grad_()
    weight.grad = torch.zeros_like(weight)
    products.add_gradients(outer, x, weight, None)
    forward = products.multiply(x, products.pack(weight, transposed=True), len(weight))
    of_x = products.multiply(outer, products.pack(weight, transposed=False), x.shape[1])
    return forward, of_x, weight.grad


def assert_near(found, left, right):
    """Each number must be near in proportion to its own row and column, however small they are."""
    left, right = left.double(), right.double()
    size = left.norm(dim=1)[:, None] * right.norm(dim=0)
    assert ((found - left @ right).abs() <= 5e-4 * size).all()


def check(kernels, x, weight, outer):
    forward, of_x, of_weight = all_products(kernels, x, weight, outer)
    assert_near(forward, x, weight.T)
    assert_near(of_x, outer, weight)
    assert_near(of_weight, outer.T, x)


@pytest.mark.parametrize("sizes", [(1, 1, 1), (7, 33, 5), (300, 257, 601), (513, 530, 70)])
def test_rows_and_columns_of_any_size_keep_their_precision(kernels, sizes):
    tokens, inputs, outputs = sizes
    torch.manual_seed(0)

    def uneven(rows, columns):
        scales = 10 ** (-4 * torch.rand(rows, 1)) * 10 ** (-4 * torch.rand(columns))
        return torch.randn(rows, columns) * scales

    check(kernels, uneven(tokens, inputs), uneven(outputs, inputs), uneven(tokens, outputs))


@pytest.mark.parametrize("matrix", [torch.ones(600, 600), -torch.eye(600), torch.zeros(600, 600)])
def test_parallel_factors_do_not_overflow(kernels, matrix):
    check(kernels, matrix, matrix, matrix)


@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_a_number_that_is_not_finite_shows_in_the_result(kernels, value):
    x = torch.ones(20, 20)
    x[3, 4] = value
    for result in all_products(kernels, x, torch.ones(20, 20), x):
        assert not result.isfinite().all()


def test_threads_change_nothing(kernels):
    torch.manual_seed(0)
    factors = torch.randn(300, 70), torch.randn(1101, 70), torch.randn(300, 1101)
    kernels.set_threads(3)
    shared = all_products(kernels, *factors)
    kernels.set_threads(1)
    assert all(map(torch.equal, shared, all_products(kernels, *factors)))
