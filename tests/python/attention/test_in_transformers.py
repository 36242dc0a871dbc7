"""Hugging Face's models give with our attention what they give with their own."""

import copy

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


def pair_of(config, kind=transformers.AutoModelForCausalLM):
    torch.manual_seed(0)
    plain = kind.from_config(config, attn_implementation="eager").eval()
    return plain, tegula.torch.accelerate(copy.deepcopy(plain))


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


def test_what_it_cannot_do_is_an_error():
    _, model = pair_of(DECODERS["gpt2"]())
    for cause, options in [
        ("padding between", {"attention_mask": (torch.arange(7) != 3).expand(3, -1)}),
        ("an arbitrary mask", {"attention_mask": torch.ones(3, 1, 7, 7, dtype=torch.bool)}),
        ("packed sequences", {"position_ids": torch.tensor([[0, 1, 2, 0, 1, 2, 3]]), "use_cache": False}),
    ]:
        with pytest.raises(ValueError, match=cause):
            model(TOKENS, **options)
    with pytest.raises(ValueError, match=r"dropout, which here is 0\.1; .* attention=False"):
        model.train()(TOKENS)


def test_accelerate_leaves_it_out_where_told_to_or_where_it_could_not_run():
    plain, capped = pair_of(transformers.Gemma2Config(**SHARED))
    assert capped.config._attn_implementation == "eager"
    with pytest.raises(ValueError, match="soft-capping"):
        tegula.torch.accelerate(plain, attention=True)(TOKENS)
    plain, _ = pair_of(DECODERS["gpt2"]())
    assert tegula.torch.accelerate(plain, attention=False).config._attn_implementation == "eager"
    assert tegula.torch.accelerate(plain.double()).config._attn_implementation == "eager"
    tegula.torch.accelerate(torch.nn.Sequential(plain.float()))
    assert plain.config._attn_implementation == "tegula"
