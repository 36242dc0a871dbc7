"""GPT-2's perplexity with each format of weights: python bench/python/perplexity.py TEXT_FILE [DEVICE]

It takes the text's first 4096 tokens, in four windows of 1024. Exit status: 0; 2 for bad input.
"""

import copy
import hashlib
import sys
from pathlib import Path

import torch
import transformers

import tegula.torch

MODEL = "openai-community/gpt2"
WINDOWS, WINDOW = 4, 1024


@torch.no_grad()  # type: ignore[untyped-decorator]
def perplexity(model: torch.nn.Module, windows: torch.Tensor) -> float:
    losses = [torch.nn.functional.cross_entropy(model(one[None]).logits[0, :-1], one[1:]) for one in windows]
    return float(torch.stack(losses).mean().exp())


def main() -> int:
    if len(sys.argv) not in (2, 3) or not Path(sys.argv[1]).is_file():
        print(__doc__, file=sys.stderr)
        return 2
    data = Path(sys.argv[1]).read_bytes()
    device = "".join(sys.argv[2:]) or "cpu"
    # GPT-2 has seen little text that is wrapped to a width.
    text = " ".join(data.decode("utf-8-sig", "replace").split())[: 16 * WINDOWS * WINDOW]
    tokens = transformers.AutoTokenizer.from_pretrained(MODEL)(text, verbose=False).input_ids
    if len(tokens) < WINDOWS * WINDOW:
        print(f"{sys.argv[1]} has only {len(tokens)} tokens", file=sys.stderr)
        return 2
    windows = torch.tensor(tokens[: WINDOWS * WINDOW], device=device).view(WINDOWS, WINDOW)
    model = transformers.GPT2LMHeadModel.from_pretrained(MODEL).eval().to(device)
    print(f"the text's SHA-256 is {hashlib.sha256(data).hexdigest()}")
    for format in (None, "mxfp8", "mxfp8_e5m2", "mxfp6", "mxfp6_e3m2", "mxfp4", "nvfp4"):
        ours = tegula.torch.accelerate(copy.deepcopy(model), weights=format)
        print(f"{format or 'float32'}: {perplexity(ours, windows):.2f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
