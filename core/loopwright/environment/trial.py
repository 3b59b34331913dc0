"""Run in a Python before it is accepted: loads what a worker loads and the named modules, and tries each device."""

import importlib
import json
import sys

from loopwright.environment.needs import MARK

if __name__ == "__main__":
    for module in (*sys.argv[1:], "loopwright.training.loop", "torchvision"):
        importlib.import_module(module)
    torch = importlib.import_module("torch")
    devices = importlib.import_module("loopwright.training.devices").available_devices()
    for device in devices:  # a card may be listed, and yet be too old for this build of torch
        torch.ones(2, device=device).sum().item()
    print(MARK + json.dumps({"devices": " ".join(devices)}))
