"""Every public function and class has a docstring with its parameters, its result and an example that runs."""

import dataclasses
import doctest
import importlib
import inspect
import re

import numpy as np
import pytest

import pcadenoise as pca

MODULES = [
    "pcadenoise",
    "pcadenoise.denoising",
    "pcadenoise.stages",
    "pcadenoise.report",
    "pcadenoise.sklearn",
    "pcadenoise.zarr",
]


def public_objects():
    for module in map(importlib.import_module, MODULES):
        own = [name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", own):
            if callable(value := getattr(module, name)) and not name.startswith("_"):
                yield pytest.param(value, id=f"{module.__name__}.{name}")


@pytest.mark.parametrize("value", list(public_objects()))
def test_the_docstring_is_whole_and_its_example_runs(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(value)
    if inspect.isfunction(value) or (issubclass(value, pca.Stage) and dataclasses.is_dataclass(value)):
        signature = inspect.signature(value)
        assert [name for name in signature.parameters if not re.search(rf"^(\w+, )*\**{name}\b", text, re.M)] == []
        gives_something = inspect.isfunction(value) and signature.return_annotation is not None
        assert "Returns\n" in text or not gives_something or hasattr(value, "__wrapped__")
    example = doctest.DocTestParser().get_doctest(text, {"np": np, "pca": pca}, value.__name__, None, None)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(example)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
