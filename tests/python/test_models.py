import copy
import io

import pytest
import torch
import transformers

import tegula.torch
from reference import needs_gpu


def products_in(step):
    """How often it calls our product, and how often PyTorch's own for a linear layer."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        step()
    counts = {event.key: event.count for event in profile.key_averages()}
    return counts.get("TegulaMatmul", 0), counts.get("aten::mm", 0) + counts.get("aten::addmm", 0)


def seeded_gpt2(**sizes):
    torch.manual_seed(0)
    config = transformers.GPT2Config(resid_pdrop=0, embd_pdrop=0, attn_pdrop=0, **sizes)
    return transformers.GPT2LMHeadModel(config)


def test_accelerate_changes_nothing_but_the_products():
    model = seeded_gpt2(n_layer=2, n_embd=32, n_head=2)
    plain = copy.deepcopy(model)
    parameters = list(model.parameters())
    tokens = torch.arange(6).view(2, 3)

    assert tegula.torch.accelerate(tegula.torch.accelerate(model)) is model

    assert all(now is before for now, before in zip(model.parameters(), parameters, strict=True))
    assert model.lm_head.weight is model.transformer.wte.weight
    assert list(model.state_dict()) == list(plain.state_dict())
    torch.testing.assert_close(model.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert products_in(lambda: plain(tokens)) == (0, 9)
    assert products_in(lambda: model(tokens)) == (9, 0)

    torch.save(model, saved := io.BytesIO())
    saved.seek(0)
    assert torch.equal(torch.load(saved, weights_only=False)(tokens).logits, model(tokens).logits)


def test_weights_at_odd_addresses_are_moved_once():
    layer = torch.nn.Linear(2, 2)
    weight = layer.weight
    weight.data = torch.frombuffer(
        bytearray(b"?" + weight.detach().numpy().tobytes()), dtype=torch.float32, offset=1
    ).view(2, 2)
    values = weight.detach().clone()
    assert tegula.torch.accelerate(layer).weight is weight
    assert weight.data_ptr() % 4 == 0
    assert torch.equal(weight, values)


def test_a_subclass_of_a_layer_keeps_its_own_forward():
    class Doubling(torch.nn.Linear):
        def forward(self, x):
            return 2 * super().forward(x)

    assert type(tegula.torch.accelerate(Doubling(2, 2))) is Doubling


def test_real_gpt2_says_the_same():
    try:
        model = transformers.GPT2LMHeadModel.from_pretrained("openai-community/gpt2").eval()
        tokenizer = transformers.AutoTokenizer.from_pretrained("openai-community/gpt2")
    except OSError as error:
        pytest.skip(f"GPT-2 could not be downloaded: {error}")
    prompt = tokenizer("The roofs of Rome were covered with", return_tensors="pt")

    def speak():
        said = model.generate(
            **prompt, max_new_tokens=20, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        return said.sequences, torch.stack(said.logits)

    tokens, logits = speak()
    tegula.torch.accelerate(model)
    our_tokens, our_logits = speak()

    print(f"the logits differ by at most {(our_logits - logits).abs().max():.2g}")
    assert model.config._attn_implementation == "tegula"
    assert len(logits) == 20
    assert torch.equal(our_tokens, tokens)
    assert (our_logits - logits).abs().max() <= 1e-3


@pytest.mark.parametrize(
    ("device", "sizes"),
    [("cpu", {"n_layer": 2, "n_embd": 64, "n_head": 2, "vocab_size": 503}), pytest.param("cuda", {}, marks=needs_gpu)],
)
def test_a_training_step_in_bfloat16_is_as_close_to_float32_as_pytorchs(device, sizes):
    model = seeded_gpt2(**sizes).to(device)
    tokens = torch.randint(model.config.vocab_size, (4, 128), device=device)

    def step(lowered):
        with torch.autocast(device, torch.bfloat16, enabled=lowered):
            logits = model(tokens).logits
        losses = torch.nn.functional.cross_entropy(logits[:, :-1].float().mT, tokens[:, 1:], reduction="none")
        return [losses.detach(), *torch.autograd.grad(losses.mean(), list(model.parameters()))]

    exact, theirs = step(lowered=False), step(lowered=True)
    tegula.torch.accelerate(model)
    ours = step(lowered=True)

    # The loss is compared token by token: in its mean the errors cancel, by chance more or less.
    ratios = [(our - true).norm() / (their - true).norm() for true, their, our in zip(exact, theirs, ours, strict=True)]
    print(f"our error over PyTorch's: {ratios[0]:.2f} for the loss, at most {max(ratios[1:]):.2f} for a gradient")
    assert all(ratio <= 2 for ratio in ratios)
