"""Hugging Face's models give with our attention what they give with their own."""

import copy
import subprocess
import sys

import pytest
import torch
import transformers

import tegula.torch

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 32, "vocab_size": 50}
SHARED = SMALL | {"num_key_value_heads": 2, "head_dim": 8, "initializer_range": 0.3}
DECODERS = {
    "gpt2": lambda: transformers.GPT2Config(n_embd=32, n_layer=2, n_head=2, vocab_size=50, initializer_range=0.3),
    "shared keys": lambda: transformers.LlamaConfig(**SHARED),
    "a window": lambda: transformers.MistralConfig(**SHARED, sliding_window=4),
    "sinks": lambda: transformers.GptOssConfig(**SHARED, sliding_window=4, num_local_experts=2, num_experts_per_tok=1),
}
TOKENS = torch.randint(3, 50, (3, 7), generator=torch.Generator().manual_seed(0))
LEFT = torch.arange(7) >= torch.tensor([0, 3, 6])[:, None]


def pair_of(config, kind=transformers.AutoModelForCausalLM, *, own="eager", attention=True):
    torch.manual_seed(0)
    plain = kind.from_config(config, attn_implementation=own).eval()
    return plain, tegula.torch.accelerate(copy.deepcopy(plain), attention=attention)


def assert_agree(pair, mask):
    """Where the tokens are real, and in the gradients that come from there."""
    found = []
    for model in pair:
        result = model(TOKENS, attention_mask=mask)[0][... if mask is None else mask]
        found.append(
            (result, torch.autograd.grad(result.sin().mean(), list(model.parameters()), materialize_grads=True))
        )
    assert pair[1].config._attn_implementation == "tegula"
    torch.testing.assert_close(*found, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name", DECODERS)
def test_a_decoder_with_padding_on_either_side(name):
    pair = pair_of(DECODERS[name]())
    for mask in (None, LEFT, LEFT.flip(1)):
        assert_agree(pair, mask)


@pytest.mark.parametrize("name", DECODERS)
@pytest.mark.parametrize("cache", ["dynamic", "static"])
def test_generating_from_a_padded_batch(name, cache):
    options = {
        "max_new_tokens": 6,
        "do_sample": False,
        "output_logits": True,
        "return_dict_in_generate": True,
        "pad_token_id": 0,
    }
    logits = [
        model.generate(TOKENS, attention_mask=LEFT.long(), cache_implementation=cache, **options).logits
        for model in pair_of(DECODERS[name]())
    ]
    torch.testing.assert_close(*logits, rtol=1e-4, atol=1e-4)


def test_an_encoder_with_padding():
    pair = pair_of(transformers.BertConfig(**SMALL, initializer_range=0.3), transformers.AutoModel)
    for mask in (None, LEFT, LEFT.flip(1)):
        assert_agree(pair, mask)


def test_a_model_can_be_made_with_it_by_name():
    tegula.torch.register_attention()
    model = transformers.AutoModel.from_config(DECODERS["shared keys"](), attn_implementation="tegula")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        model(TOKENS)
    assert [event.count for event in profile.key_averages() if event.key == "TegulaAttention"] == [2]


UNSUPPORTED = {
    "padding between": {"attention_mask": (torch.arange(7) != 3).expand(3, -1)},
    "an arbitrary mask": {"attention_mask": torch.ones(3, 1, 7, 7, dtype=torch.bool).triu()},
    "packed sequences": {"position_ids": torch.tensor([[0, 1, 2, 0, 1, 2, 3]]), "use_cache": False},
}


@pytest.mark.parametrize("cause", UNSUPPORTED)
@pytest.mark.parametrize("own", ["eager", "sdpa"])
def test_what_it_cannot_do_is_an_error_or_by_default_left_to_the_model_with_a_warning(cause, own):
    plain, model = pair_of(DECODERS["gpt2"](), own=own, attention=None)
    with pytest.warns(UserWarning, match=f"{cause}.*the model uses {own}"):
        torch.testing.assert_close(
            *(one(TOKENS, **UNSUPPORTED[cause]).logits for one in (plain, model)), rtol=1e-4, atol=1e-4
        )
    with pytest.raises(ValueError, match=cause):
        tegula.torch.accelerate(model, attention=True)(TOKENS, **UNSUPPORTED[cause])


def test_dropout_capping_and_other_masks_likewise():
    with pytest.raises(ValueError, match=r"dropout, which here is 0\.1; .* attention=False"):
        pair_of(DECODERS["gpt2"]())[1].train()(TOKENS)
    windowed = transformers.ModernBertConfig(**SMALL, local_attention=4, pad_token_id=0)
    for cause, config in [("soft-capping", transformers.Gemma2Config(**SHARED)), ("not causal", windowed)]:
        with pytest.raises(ValueError, match=cause):
            pair_of(config, transformers.AutoModel)[1](TOKENS)
        with pytest.warns(UserWarning, match=cause):
            assert_agree(pair_of(config, transformers.AutoModel, attention=None), LEFT)


@pytest.mark.parametrize("attention", [None, True])
def test_a_whole_graph_is_compiled_and_never_misreads_packed_sequences(attention):
    plain, model = pair_of(DECODERS["a window"](), own="sdpa", attention=attention)
    compiled = torch.compile(model, backend="eager", fullgraph=True)

    def assert_same(**options):
        logits = (one(TOKENS, use_cache=False, **options).logits for one in (plain, compiled))
        torch.testing.assert_close(*logits, rtol=1e-4, atol=1e-4)

    assert_same(position_ids=torch.arange(7)[None])
    if attention is None:
        assert_same(position_ids=UNSUPPORTED["packed sequences"]["position_ids"])
    else:
        with pytest.raises(ValueError, match=r"kv_lengths\[0\] is -1"):
            assert_same(position_ids=UNSUPPORTED["packed sequences"]["position_ids"])


def test_accelerate_finds_a_model_inside_another_and_can_give_its_attention_back():
    plain, _ = pair_of(DECODERS["gpt2"](), own="sdpa")
    assert tegula.torch.accelerate(plain, attention=False).config._attn_implementation == "sdpa"
    tegula.torch.accelerate(torch.nn.Sequential(plain))
    assert plain.config._attn_implementation == "tegula"
    assert tegula.torch.accelerate(plain, attention=False).config._attn_implementation == "sdpa"
    with pytest.raises(ValueError, match="BloomModel does not let its attention be chosen"):
        pair_of(transformers.BloomConfig(vocab_size=50), transformers.AutoModel)


def test_a_pickled_model_runs_in_another_process(tmp_path):
    torch.save(pair_of(DECODERS["gpt2"]())[1], path := tmp_path / "model.pt")
    script = "import sys, torch; torch.load(sys.argv[1], weights_only=False)(torch.ones(1, 2, dtype=torch.int64))"
    subprocess.run([sys.executable, "-c", script, path], check=True)
