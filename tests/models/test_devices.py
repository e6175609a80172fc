"""Choosing devices and threads. The GPUs here are fakes."""

import os
import subprocess
import sys
import threading
import time

import pytest
import torch

from unwritten_corpus.errors import InputError
from unwritten_models import cores
from unwritten_models.devices import assigned, torch_device, usable_devices


@pytest.fixture
def gpus(monkeypatch):
    """A V100, an RTX 4090 and a GPU that is newer than the build of torch."""
    capabilities = [(7, 0), (8, 9), (13, 0)]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
    monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
    built_for = ["sm_75", "sm_86", "sm_90a", "compute_120"]
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: built_for)


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(gpus):
    assert usable_devices() == usable_devices(["cuda"]) == ["cuda:1", "cuda:2"]
    assert usable_devices(["cuda:2", "cuda"]) == ["cuda:2", "cuda:1"]
    assert usable_devices(["cpu"]) == ["cpu"]


def test_a_step_gets_its_device_and_one_that_is_absent_is_named():
    with cores.serial_libraries(), assigned(["cpu"], 3):
        assert torch.get_num_threads() == 1
        assert torch_device().type == "cpu" and torch.get_num_threads() == 3
    with assigned(["cuda:99"], 1), pytest.raises(InputError, match='"cuda:99" cannot be used'):
        torch_device()


def test_torch_has_one_thread_even_if_a_step_is_first_to_import_it():
    program = """
from unwritten_models.cores import serial_libraries
with serial_libraries():
    import torch
    print(torch.get_num_threads())
print(torch.get_num_threads())
"""
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert printed.split() == ["1", "2"]


def test_a_pool_follows_its_share_while_it_runs(monkeypatch):
    monkeypatch.setattr(cores, "n_pool_threads", lambda: 3)
    running, barrier = [], threading.Barrier(3, timeout=60)

    def count_others(piece):
        running.append(piece)
        time.sleep(0.01)
        n_running = len(running)
        running.remove(piece)
        return n_running

    with cores.all_cores() as pool:
        cores.set_share(1)
        counts = [*pool.map(count_others, range(6))]
        cores.set_share(None)
        assert counts == [1] * 6
        assert sorted(pool.map(lambda _: barrier.wait(), range(3))) == [0, 1, 2]
