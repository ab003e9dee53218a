"""Make layers from a file's tensors, and chain them into a network under the file's own names."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, takewhile

import torch
from torch import nn
from torch.nn import functional

from prioritization.classifiers.weight_files import Tensors
from prioritization.errors import InputError

# A layer, a function or a partial. Never a closure: a copy of the network would share its layers.
Step = Callable[[torch.Tensor], torch.Tensor]
Steps = list[Step]

global_pool: Step = partial(functional.adaptive_avg_pool2d, output_size=1)
flatten: Step = partial(torch.flatten, start_dim=1)
relu: Step = partial(functional.relu, inplace=True)


def run(steps: Sequence[Step], x: torch.Tensor) -> torch.Tensor:
    for step in steps:
        x = step(x)
    return x


def residual(branch: Steps, shortcut: Sequence[Step] = ()) -> Step:
    return partial(_add, branch, shortcut)


def _add(branch: Steps, shortcut: Sequence[Step], x: torch.Tensor) -> torch.Tensor:
    return run(branch, x) + run(shortcut, x)


def _gate(steps: Steps, x: torch.Tensor) -> torch.Tensor:
    return x * run(steps, x)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.steps: Steps = []

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return run(self.steps, x)


class Builder:
    """Each method makes the layer that the tensors under `name` belong to."""

    def __init__(self, tensors: Tensors, architecture: str) -> None:
        self.tensors, self.architecture = tensors, architecture
        self._network, self._unused = Network(), dict(tensors)

    def has(self, name: str) -> bool:
        return any(key == name or key.startswith(f"{name}.") for key in self.tensors)

    def numbered(self, prefix: str, first: int = 0) -> list[str]:
        return list(takewhile(self.has, (f"{prefix}{number}" for number in count(first))))

    def shape(self, name: str) -> torch.Size:
        return self._tensor(f"{name}.weight").shape

    def named(self, prefix: str, rank: int) -> list[str]:
        """The layers at or under `prefix` whose weights have this many axes."""
        return sorted(
            key.removesuffix(".weight")
            for key, tensor in self.tensors.items()
            if key.startswith(f"{prefix}.") and key.endswith(".weight") and tensor.ndim == rank
        )

    def conv(self, name: str, stride: int = 1, *, pad: bool = True, grouped: bool = False) -> Step:
        """A `grouped` one keeps the number of channels."""
        outputs, inputs, side, _ = self.shape(name)
        groups, bias = outputs // inputs if grouped else 1, self.has(f"{name}.bias")
        padding = side // 2 if pad else 0
        layer = nn.Conv2d(
            inputs * groups, outputs, side, stride, padding, groups=groups, bias=bias, device="meta"
        )
        return self.filled(name, layer)

    def dense(self, name: str) -> Step:
        outputs, inputs = self.shape(name)
        return self.filled(name, nn.Linear(inputs, outputs, self.has(f"{name}.bias"), "meta"))

    def head(self, name: str) -> Step:
        """Fine-tuning often puts it after a dropout, which gives it a name like fc.1."""
        if len(layers := self.named(name, 2)) != 1:
            raise self.misfit(f'"{name}" holds {len(layers)} dense layers, not one')
        return self.dense(layers[0])

    def batch_norm(self, name: str, eps: float = 1e-5) -> Step:
        return self.filled(name, nn.BatchNorm2d(self.shape(name)[0], eps))

    def layer_norm(self, name: str) -> Step:
        return self.filled(name, nn.LayerNorm(self.shape(name)[0], eps=1e-6))

    def squeeze_excite(self, name: str, activation: Step, gate: Step) -> Step:
        narrow, wide = sorted(self.named(name, 4), key=lambda layer: self.shape(layer)[0])
        return partial(_gate, [global_pool, self.conv(narrow), activation, self.conv(wide), gate])

    def parameter(self, name: str) -> nn.Parameter:
        self._place(name, value := nn.Parameter(self._take(name)))
        return value

    def filled(self, name: str, layer: nn.Module) -> nn.Module:
        state = layer.state_dict()
        for key, wanted in state.items():
            if key != "num_batches_tracked":
                state[key] = self._take(f"{name}.{key}")
            if state[key].shape != wanted.shape:
                raise self.misfit(f'"{name}.{key}" does not have shape {list(wanted.shape)}')
        layer.load_state_dict(state, assign=True)
        self._place(name, layer)
        return layer

    def finish(self, steps: Steps) -> Network:
        if self._unused:
            raise self.misfit(f'"{next(iter(self._unused))}" is not part of it')
        self._network.steps = steps
        return self._network

    def misfit(self, fault: str) -> InputError:
        return InputError(
            f"The weights do not fit {self.architecture}: {fault}. If you changed the model, "
            "export it with prioritization.export."
        )

    def _tensor(self, name: str) -> torch.Tensor:
        if name not in self.tensors:
            raise self.misfit(f'"{name}" is missing')
        return self.tensors[name]

    def _take(self, name: str) -> torch.Tensor:
        self._unused.pop(name, None)
        if not (tensor := self._tensor(name)).is_floating_point():
            raise self.misfit(f'"{name}" holds no floating-point weights')
        return tensor.float()

    def _place(self, name: str, part: nn.Module | nn.Parameter) -> None:
        *path, last = name.split(".")
        holder: nn.Module = self._network
        for each in path:
            if not hasattr(holder, each):
                holder.add_module(each, nn.Module())
            holder = holder.get_submodule(each)
        setattr(holder, last, part)
