"""What `init` chooses for the machine that it is on. The card is simulated."""

import shutil
from types import SimpleNamespace

import layouts
import pytest
import torch

from multicap import hardware
from multicap.cli.main import main
from multicap.params import load_params
from multicap.project import budget


@pytest.fixture
def init_on(tmp_path, monkeypatch, capsys):
    """With a card of so many gigabytes, or none. Returns the params, and what `init` printed."""
    monkeypatch.chdir(tmp_path)
    layouts.flickr8k(tmp_path / "flickr")
    (tmp_path / "text.txt").write_text("\n".join(f"A dog has {n} spots." for n in range(4_001)))

    def run(gigabytes, options):
        if gigabytes:
            card = SimpleNamespace(name="Card X", total_memory=gigabytes * 10**9)
            cuda = hardware.Hardware(torch.device("cuda", 0), torch.bfloat16)
            monkeypatch.setattr(hardware, "detect_hardware", lambda: cuda)
            monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: card)
        which = shutil.which
        monkeypatch.setattr(shutil, "which", lambda x: gigabytes if "nvidia" in x else which(x))
        with pytest.raises(SystemExit, match="0"):
            main(["init", "project", *options.split()])
        return load_params(tmp_path / "project/params.yaml"), capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("gigabytes", "options", "exact", "steps", "said"),
    [
        (0, "", 4_000, 2_000, "Chosen for a CPU: --exact 4000, and at most 2,000 training steps"),
        (80, "", None, 40_000, "Chosen for Card X: --exact 600000, and at most 40,000 training"),
        (80, "--exact 9", 9, 40_000, "Chosen for Card X: at most 40,000 training"),
    ],
)
def test_a_corpus_gets_the_machines_sample_and_steps(
    gigabytes, options, exact, steps, said, init_on
):
    params, printed = init_on(gigabytes, f"--corpus text.txt {options}")
    assert (params.corpora["own"].exact, params.training.max_steps) == (exact, steps)
    assert said in printed
    assert ("on two CPU cores" in printed) == (not gigabytes)


@pytest.mark.parametrize(
    ("gigabytes", "options", "layers"), [(4, "", 3), (80, "", 6), (80, "--size small", 3)]
)
def test_a_recipe_gets_the_machines_size(gigabytes, options, layers, init_on):
    params, printed = init_on(gigabytes, f"--recipe flickr8k --data flickr {options}")
    assert params.decoder.layers == layers
    assert ("Chosen for" in printed) == (not options)


def test_a_machine_without_a_card_does_not_ask_torch(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.delattr(hardware, "detect_hardware")
    assert budget.machine_budget() == budget.CPU
