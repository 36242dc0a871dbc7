import copy
import io

import jax.numpy as jnp
import numpy as np
import pytest
import torch
import transformers
from blocks import FORMATS, assert_is_quantized, spread
from torch.autograd import forward_ad
from torch.distributed.checkpoint.state_dict import get_model_state_dict, set_model_state_dict
from torch.nn.utils import prune

import tegula.torch
from reference import needs_gpu
from tegula import Quantized, dequantize, grouped_matmul, matmul, quantize

PLACES = ["cpu", pytest.param("cuda", marks=needs_gpu)]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("place", PLACES)
def test_pytorchs_own_types_share_the_memory(place):
    x = torch.randn(3, 64, device=place, requires_grad=True)
    q = quantize(x, "mxfp8")
    codes, scales = q.codes.view(torch.float8_e4m3fn), q.scales.view(torch.float8_e8m0fnu)
    assert torch.equal(codes.float() * scales.float().repeat_interleave(32, 1), dequantize(q))
    back = Quantized(codes, scales, "mxfp8")
    assert (back.codes.data_ptr(), back.scales.data_ptr()) == (q.codes.data_ptr(), q.scales.data_ptr())

    q = quantize(x, "nvfp4")
    back = Quantized(
        q.codes.view(torch.float4_e2m1fn_x2), q.scales.view(torch.float8_e4m3fn), "nvfp4", tensor_scale=q.tensor_scale
    )
    assert back.codes.data_ptr() == q.codes.data_ptr()
    assert torch.equal(dequantize(back.to("cpu"), torch.bfloat16), dequantize(q, torch.bfloat16).cpu())


def test_jax_gets_its_own_arrays(rng):
    x = spread(rng, (5, 40))
    q = quantize(jnp.asarray(x), "nvfp4", scale_layout="cdna4").to(scale_layout="rows")
    parts = (np.asarray(one) for one in (q.codes, q.scales))
    assert_is_quantized(Quantized(*parts, "nvfp4", tensor_scale=np.asarray(q.tensor_scale)), x)
    assert isinstance(matmul(q, q.T), type(q.codes))


@pytest.mark.parametrize("place", PLACES)
def test_it_compiles_into_one_graph(place):
    def layers(x, first, experts, ends):
        hidden = matmul(quantize(x, "nvfp4", scale_layout="blackwell"), first.T, activation="relu", out_format="mxfp4")
        return grouped_matmul(hidden, experts.mT, ends, out_dtype=torch.float32), dequantize(hidden, torch.bfloat16)

    first, experts = (
        quantize(torch.randn(33, 64, device=place), "mxfp8"),
        quantize(torch.randn(2, 8, 33, device=place), "mxfp6"),
    )
    compiled = torch.compile(layers, fullgraph=True, backend="inductor" if place == "cuda" else "aot_eager")
    for rows in (5, 130, 7):
        given = (
            torch.randn(rows, 64, device=place),
            first,
            experts,
            torch.tensor([2, rows], dtype=torch.int32, device=place),
        )
        torch.testing.assert_close(compiled(*given), layers(*given), rtol=0, atol=0)


def test_a_compiled_graph_takes_changing_numbers_and_lengths():
    def layer(x, alpha):
        q = quantize(x, "mxfp4")
        return matmul(q, q.T, alpha=alpha, out_dtype=np.float32)

    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    for length, alpha in [(64, 1.0), (33, 0.5), (35, 3.0), (70, float("inf"))]:
        x = torch.randn(3, length)
        torch.testing.assert_close(compiled(x, alpha), layer(x, alpha), rtol=0, atol=0, equal_nan=True)


def test_a_lazy_negation_is_kept():
    negated = torch.randn(3, 64, dtype=torch.complex64).conj().imag
    q = quantize(negated.resolve_neg(), "mxfp8")
    assert torch.equal(quantize(negated, "mxfp8").codes, q.codes)
    assert torch.equal(quantize(negated, "mxfp8", out=quantize(torch.ones(3, 64), "mxfp8")).codes, q.codes)
    with pytest.raises(TypeError, match="lazy negation"):
        dequantize(q, out=negated)


def test_what_would_lose_a_gradient_is_refused():
    weight, x = quantize(torch.randn(8, 64), "mxfp4"), torch.randn(3, 64, dtype=torch.bfloat16)
    with forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode"):
        matmul(forward_ad.make_dual(x, x), weight.T)
    with pytest.raises(ValueError, match="out cannot be used where a tensor needs a gradient"):
        dequantize(weight, out=torch.nn.Parameter(torch.empty(8, 64)))


def test_a_call_that_records_a_gradient_has_the_same_checks_and_bits():
    weight, x = quantize(torch.randn(8, 64), "nvfp4"), torch.randn(3, 64, dtype=torch.bfloat16, requires_grad=True)

    def layer(x):
        return matmul(x, weight.T, activation="gelu", kernel="cpu_generic")

    assert torch.equal(layer(x), layer(x.detach()))
    compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
    (first,) = torch.autograd.grad(layer(x).sum(), x, create_graph=True)
    assert torch.equal(first, torch.autograd.grad(compiled(x).sum(), x)[0])
    assert torch.autograd.grad(first.sum(), x)[0].any()
    with pytest.raises(ValueError, match="has a tensor scale, so it takes no b_scale"):
        matmul(x, weight.T, b_scale=2.0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("format", ["mxfp4", "nvfp4"])
def test_the_plain_operand_and_the_bias_get_gradients(format, dtype):
    weight = quantize(torch.randn(24, 64) / 8, format)
    x, bias = (torch.randn(shape, dtype=dtype, requires_grad=True) for shape in ((2, 5, 64), (24,)))
    ours = matmul(x, weight.T, bias=bias, activation="silu")
    theirs = torch.nn.functional.silu(x.double() @ dequantize(weight).double().T + bias)
    assert ours.dtype == dtype
    for our, their in zip(*((one, *torch.autograd.grad(one.sum(), (x, bias))) for one in (ours, theirs)), strict=True):
        assert (our - their).norm() <= 2 * torch.finfo(dtype).eps * their.norm()
    with pytest.raises(ValueError, match="out cannot be used where a tensor needs a gradient"):
        matmul(x, weight.T, out=torch.empty_like(ours))


def test_autocast_lowers_the_plain_operand():
    weight, x, bias = quantize(torch.randn(8, 64), "mxfp4"), torch.randn(3, 64), torch.randn(8)
    with torch.autocast("cpu", torch.bfloat16):
        lowered = matmul(x, weight.T, bias=bias)
    assert torch.equal(lowered, matmul(x.bfloat16(), weight.T, bias=bias.bfloat16()))
    with torch.autocast("cpu", torch.float16):
        assert matmul(weight, weight.T, bias=bias).dtype == torch.float16


@needs_gpu
def test_a_graph_replays_it():
    x, weight = (
        torch.randn(4, 512, device="cuda", dtype=torch.bfloat16),
        quantize(torch.randn(96, 512, device="cuda"), "mxfp4"),
    )

    def step():
        return dequantize(matmul(quantize(x, "nvfp4"), weight.T, out_format="mxfp8"))

    step()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = step()
    x.normal_()
    graph.replay()
    assert torch.equal(result, step())


def small_gpt2():
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1, n_embd=64, n_head=2, vocab_size=99)).eval()


@pytest.mark.parametrize("format", FORMATS)
@torch.no_grad()
def test_accelerate_gives_the_model_of_the_dequantised_weights(format):
    model = torch.nn.Sequential(small_gpt2().transformer.h[0].mlp, torch.nn.Linear(64, 9)).eval()
    plain = copy.deepcopy(model)
    for layer, axis in ((plain[0].c_fc, 0), (plain[0].c_proj, 0), (plain[1], 1)):
        layer.weight.copy_(dequantize(quantize(layer.weight, format, axis=axis)))
        layer.register_forward_pre_hook(lambda _layer, given: given[0].bfloat16().float())

    assert tegula.torch.accelerate(model, weights=format) is model

    assert [name for name, _ in model.named_parameters()] == ["0.c_fc.bias", "0.c_proj.bias", "1.bias"]
    assert torch.equal(model[0].c_fc.weight, plain[0].c_fc.weight)
    x = torch.randn(7, 64)
    # An input that lies near a tie may round the other way.
    assert (model(x) - plain(x)).norm() <= 2**-9 * plain(x).norm()


@torch.no_grad()
def test_an_accelerated_model_is_saved_cast_and_compiled():
    model, other = (tegula.torch.accelerate(small_gpt2(), weights="nvfp4") for _ in range(2))
    assert model.lm_head.weight is model.transformer.wte.weight
    assert isinstance(model.transformer.h[0].attn.c_attn, tegula.torch.QuantizedLinear)
    tokens = torch.arange(6).view(2, 3)
    logits = model(tokens).logits

    other.load_state_dict(model.state_dict())
    assert torch.equal(other(tokens).logits, logits)
    torch.save(model, saved := io.BytesIO())
    saved.seek(0)
    assert torch.equal(torch.load(saved, weights_only=False)(tokens).logits, logits)

    layer = model.transformer.h[0].mlp.c_fc
    x, weight = torch.randn(3, 64), layer.weight
    assert torch.equal(torch.compile(layer, fullgraph=True, backend="aot_eager")(x), layer(x))
    assert model.bfloat16()(tokens).logits.dtype == torch.bfloat16
    assert (layer.weight - weight).abs().le(2**-8 * weight.abs()).all()
    assert torch.equal(layer.float().weight, weight)


@pytest.mark.parametrize("assigns", [False, True])
def test_a_layer_that_was_built_on_meta_loads_and_saves(assigns):
    saved = tegula.torch.accelerate(torch.nn.Linear(40, 2), weights="nvfp4").state_dict()
    with torch.device("meta"):
        layer = tegula.torch.accelerate(torch.nn.Linear(40, 2), weights="nvfp4")
    (layer if assigns else layer.to_empty(device="cpu")).load_state_dict(saved, assign=assigns)
    torch.testing.assert_close(layer.to("cpu").state_dict(), saved, rtol=0, atol=0)
    assert layer.weight.device.type == "cpu"


def test_pytorchs_distributed_checkpoints_find_each_entry():
    ours, theirs = (tegula.torch.accelerate(torch.nn.Linear(40, 2), weights="mxfp8") for _ in range(2))
    set_model_state_dict(ours, get_model_state_dict(theirs))
    assert torch.equal(ours.weight, theirs.weight)


def test_only_gpt_oss_weights_load_without_their_record():
    layers = {format: tegula.torch.accelerate(torch.nn.Linear(32, 2), weights=format) for format in ("mxfp4", "mxfp8")}
    model = torch.nn.ModuleDict(layers)
    bare = {name: part for name, part in model.state_dict().items() if not name.endswith("_format")}
    assert model.load_state_dict(bare, strict=False).missing_keys == ["mxfp8.weight_format"]
    with pytest.raises(TypeError, match="accelerate"):
        tegula.torch.QuantizedLinear(32, 2)


def test_a_state_dict_of_another_format_is_refused():
    ours, theirs = (tegula.torch.accelerate(torch.nn.Linear(40, 2), weights=one) for one in ("mxfp8", "mxfp8_e5m2"))
    before = ours.weight
    with pytest.raises(RuntimeError, match=r"stored as 'tegula 1 mxfp8_e5m2 F32 1 .*layer is 'tegula 1 mxfp8 F32 1"):
        ours.load_state_dict(theirs.state_dict())
    with pytest.raises(RuntimeError, match=r"weight_scales is torch\.float32; it must be torch\.uint8"):
        ours.load_state_dict(ours.state_dict() | {"weight_scales": torch.ones(2, 2)})
    assert torch.equal(ours.weight, before)
    with pytest.raises(ValueError, match="already in mxfp8"):
        tegula.torch.accelerate(ours, weights="mxfp4")


def test_accelerate_changes_nothing_if_it_fails():
    model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.Linear(32, 2).double())
    with pytest.raises(TypeError, match="float64"):
        tegula.torch.accelerate(model, weights="mxfp4")
    with pytest.raises(ValueError, match="unknown format 'int4'"):
        tegula.torch.accelerate(torch.nn.ReLU(), weights="int4")
    with pytest.raises(ValueError, match="a hook makes the weight of '0'"):
        tegula.torch.accelerate(torch.nn.Sequential(prune.identity(model[0], "weight")), weights="mxfp4")
    assert type(model[0]) is torch.nn.Linear
