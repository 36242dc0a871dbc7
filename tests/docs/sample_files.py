"""Small files with the names that the pages' examples read."""

import re
import shutil
from pathlib import Path

import numpy as np
import safetensors.numpy
import scipy.io
import scipy.sparse

from project import ROOT


def numbers(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def make_checkpoint(name):
    shapes = {"h.0.mlp.c_fc.weight": (32, 64), "h.0.mlp.c_proj.weight": (64, 32), "embed.weight": (8, 32)}
    safetensors.numpy.save_file({key: np.float32(numbers(*shape)) for key, shape in shapes.items()}, name)


def make_model(name):
    import transformers

    transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1, n_embd=16, n_head=2)).save_pretrained(name)


MAKERS = {
    "a.npy": lambda name: np.save(name, numbers(8, 16)),
    "b.npy": lambda name: np.save(name, numbers(16, 4)),
    "x.npy": lambda name: np.save(name, numbers(16)),
    "x.csv": lambda name: np.savetxt(name, numbers(4, 4), delimiter=","),
    "a.mtx": lambda name: scipy.io.mmwrite(name, scipy.sparse.coo_array(np.triu(numbers(16, 16)))),
    "model.safetensors": make_checkpoint,
    "my-model": make_model,
    "results.json": lambda name: shutil.copy(ROOT / "tests/stored/files/bench-1.json", name),
}


def make_files_for(example):
    for name in MAKERS.keys() & set(re.findall(r"[\w.-]+", example)):
        if not Path(name).exists():
            MAKERS[name](name)
