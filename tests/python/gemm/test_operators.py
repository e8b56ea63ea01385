"""The products as PyTorch operators: gradients, autocast, tracing and graphs."""

import pytest
from closeness import assert_near, exact

import tensorjoule as tj

torch = pytest.importorskip("torch")
F = torch.nn.functional
FUNCTIONS = {None: lambda x: x, "relu": F.relu, "gelu": F.gelu, "silu": F.silu}


def assert_gradients(ours, reference, *tensors):
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    copies = [exact(tensor).requires_grad_() for tensor in tensors]
    found, wanted = ours(*leaves), reference(*copies)
    assert_near(found, wanted)
    upstream = torch.linspace(-1, 2, found.numel()).to(found.dtype).view(found.shape)
    found.backward(upstream.to(found.device))
    wanted.backward(upstream.double())
    for leaf, copy in zip(leaves, copies, strict=True):
        assert_near(leaf.grad, copy.grad, 2**-6)


@pytest.mark.parametrize("activation", FUNCTIONS)
@pytest.mark.parametrize(
    ("a", "b"), [((24, 32), (32, 16)), ((2, 24, 32), (32, 16)), ((2, 24, 32), (2, 32, 16))]
)
def test_gradients_of_a_product(drawn, activation, a, b):
    assert_gradients(
        lambda a, b, bias, c: tj.gemm(a, b, bias=bias, residual=c, alpha=2, activation=activation),
        lambda a, b, bias, c: FUNCTIONS[activation](2 * a @ b + bias + c),
        *(drawn(*a, scale=0.1), drawn(*b), drawn(16), drawn(*a[:-1], 16)),
    )


def test_gradients_pass_scales_and_a_shared_operand(drawn):
    rows, columns = drawn(24, 1, dtype=torch.float32), drawn(16, dtype=torch.float32)
    assert_gradients(
        lambda a, b: tj.gemm(a, b, a_scale=rows, column_scale=columns),
        lambda a, b: a @ b * exact(rows) * exact(columns),
        *(drawn(24, 32), drawn(32, 16)),
    )
    assert_gradients(tj.gemm, torch.matmul, drawn(24, 32), drawn(3, 32, 16))


def test_gradients_of_groups(drawn, device):
    ends = torch.tensor([5, 5, 24], dtype=torch.int32, device=device)
    assert_gradients(
        lambda a, b: tj.gemm(a, b, offsets=ends),
        lambda a, b: torch.cat([a[:5] @ b[0], a[5:] @ b[2]]),
        *(drawn(24, 32), drawn(3, 32, 16)),
    )


@pytest.mark.parametrize("activation", FUNCTIONS)
def test_gradients_of_a_layer(drawn, activation):
    x, weight, bias = drawn(2, 5, 128), drawn(24, 128, scale=0.1), drawn(24)
    prepared = tj.prepare(weight, "w4a16")
    assert_gradients(
        lambda x, w, b: tj.linear(x, w, b, activation=activation),
        lambda x, w, b: FUNCTIONS[activation](F.linear(x, w, b)),
        *(x, weight, bias),
    )
    assert_gradients(
        lambda x, b: tj.linear(x, prepared, b, activation=activation),
        lambda x, b: FUNCTIONS[activation](F.linear(x, exact(prepared.dequantize()), b)),
        *(x, bias),
    )


def test_autocast_chooses_the_format(drawn, device):
    x, weight = drawn(8, 128, dtype=torch.float32), drawn(24, 128, dtype=torch.float32)
    prepared = tj.prepare(weight, "w8a16")
    with torch.autocast(device, torch.float16):
        results = tj.gemm(x, weight.T), tj.linear(x, weight), tj.linear(x, prepared)
    for found in results:
        assert found.dtype == torch.float16
        assert_near(found, exact(x) @ exact(weight).T, 0.02)


def test_writing_into_a_saved_tensor_is_noticed(drawn):
    leaf, saved = drawn(16, 16).requires_grad_(), drawn(16, 16)
    product = (leaf * saved).sum()
    tj.gemm(drawn(16, 16), drawn(16, 16), saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def test_shapes_are_known_without_memory():
    a, b = torch.empty(3, 8, 16, device="meta").half(), torch.empty(16, 4, device="meta").half()
    assert tj.gemm(a, b).shape == tj.linear(a, b.T).shape == (3, 8, 4)


def test_the_operators_pass_opcheck(simulated):
    from tensorjoule.torch import _operators as operators

    x, w, bias = (torch.randn(*shape).bfloat16() for shape in ([2, 8, 128], [16, 128], [16]))
    prepared, ends = tj.prepare(w, "w8a8"), torch.tensor([3, 8], dtype=torch.int32)
    options = (None, None, None, 1.0, 0.0, "gelu", "and", "accurate")
    leaves = [tensor.clone().requires_grad_() for tensor in (x, w.T, bias)]
    out, nothing = torch.empty(2, 8, 16).bfloat16(), (None, None)
    for operator, arguments in [
        (operators.gemm, (leaves[0], leaves[1], None, *nothing, None, *nothing, *options)),
        (operators.gemm_into, (x, w.T, out, None, *nothing, bias, *nothing, *options)),
        (operators.grouped_outer, (x[0], x[1], ends)),
        (
            operators.linear,
            (leaves[0], None, prepared.data, leaves[2], None, "relu", None, *prepared.form),
        ),
        (operators.dequantize, (prepared.data, *prepared.form)),
        (operators.cast, (w, "e5m2", True)),
        (operators.quantize, (x, "int8", True)),
    ]:
        assert set(torch.library.opcheck(operator, arguments).values()) == {"SUCCESS"}


@pytest.mark.parametrize("recipe", ["plain", "w4a16", "w8a8", "fp8", "fp8-block"])
def test_one_compiled_graph_serves_every_batch(simulated, recipe):
    prepared, b = tj.prepare(torch.randn(136, 272).bfloat16(), recipe), torch.randn(136, 8)

    def step(x):
        y = tj.linear(x, prepared, activation="gelu")
        codes, scales = tj.quantize(y.float(), torch.int8)
        return tj.gemm(codes.float() * scales, b, alpha=0.5, relu=True, out_format=torch.float16)

    torch.compiler.reset()
    compiled = torch.compile(step, backend="aot_eager", fullgraph=True, dynamic=True)
    for rows, stance in [(3, "default"), (5, "fail_on_recompile"), (40, "fail_on_recompile")]:
        x = torch.randn(2, rows, 272).bfloat16()
        with torch.compiler.set_stance(stance):
            assert_near(compiled(x), step(x), 0.02)


@pytest.mark.parametrize("recipe", ["w4a16", "fp8"])
def test_a_layer_is_captured_in_a_graph(torch, recipe):
    x = torch.zeros(4, 256, dtype=torch.bfloat16, device="cuda")
    prepared = tj.prepare(torch.ones(128, 256, device="cuda"), recipe)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = tj.linear(x, prepared)
    x.fill_(2)
    graph.replay()
    assert_near(y, torch.full((4, 128), 512))
