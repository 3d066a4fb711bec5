"""The acting mind's copy of the body model on a GPU. A tick there is one CUDA graph."""

from collections.abc import Callable
from copy import deepcopy

import torch
from torch import Tensor

from uema.agent.body_model.model import BodyModel, BodyModelOutput, Window, Wiring
from uema.agent.body_model.self_state import Condition
from uema.agent.common.devices import Device, move

_WARM_UPS = 3


class CudaGraphRunner:
    """Called as a `BodyModel` is, with tensors on the CPU. It works them on its own copy."""

    def __init__(self, model: BodyModel, device: Device) -> None:
        self.model, self.device = deepcopy(model), device
        self.model.arithmetic = device.arithmetic
        move(self.model, device.name)
        #: For each wiring: where a tick's inputs go, and what works them.
        self._steps: dict[Wiring, tuple[list[Tensor], Callable[[], BodyModelOutput]]] = {}

    def take(self, model: BodyModel) -> None:
        """In place, where the graphs read them."""
        self.model.load_state_dict(model.state_dict())

    @torch.inference_mode()
    def __call__(self, window: Window, wiring: Wiring) -> BodyModelOutput:
        tokens, condition, *others = vars(window).values()
        given = [tokens, *others, *vars(condition).values()]
        if wiring not in self._steps:
            inputs = [each.to(self.device.name, copy=True) for each in given]
            held = Window(
                inputs[0], Condition(*inputs[1 + len(others) :]), *inputs[1:][: len(others)]
            )
            self._steps[wiring] = inputs, self._prepared(lambda: self.model(held, wiring))
        inputs, step = self._steps[wiring]
        for place, value in zip(inputs, given, strict=True):
            place.copy_(value, non_blocking=True)
        return BodyModelOutput(*(each.to("cpu", copy=True) for each in vars(step()).values()))

    def _prepared(self, step: Callable[[], BodyModelOutput]) -> Callable[[], BodyModelOutput]:
        if self.device != Device("cuda", tuned=True):
            return step
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UPS):
                step()
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            outputs = step()

        def replay() -> BodyModelOutput:
            graph.replay()
            return outputs

        return replay
