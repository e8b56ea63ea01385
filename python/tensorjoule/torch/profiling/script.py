"""Profiles a script that knows nothing of us, by finding the steps of its own loop."""

from __future__ import annotations

import contextlib
import queue
import threading
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.hooks import RemovableHandle

from ..._errors import BadInputError
from ..._meter import Work
from ..._results import Measurement
from ...profile._result import Profile
from .places import in_backward
from .remake import ForwardPass, remade_step, size_of
from .session import Phases, Request, Session, drive

_CALLS_OF_A_LOOP = 3
_MOST_KEPT = 256  # a loop may make a new module for its loss at every turn
_MOST_ACCUMULATED = 256  # forward passes with gradients that may precede an optimiser's step


class _ScriptEndedError(Exception):
    pass


class _Handover:
    """Lets the meter, on a thread of its own, call the script's loop as if it were a function."""

    def __init__(self, request: Callable[[Work], Measurement]) -> None:
        self._asked: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._answered: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._executor = ThreadPoolExecutor(1)
        self.outcome: Future[Measurement] = self._executor.submit(request, self._step)
        self.outcome.add_done_callback(lambda _: self._asked.put(False))

    def _step(self) -> None:
        self._asked.put(True)
        if not self._answered.get():
            raise _ScriptEndedError

    def wants_step(self) -> bool:
        return self._asked.get()

    def step_done(self) -> None:
        self._answered.put(True)

    def close(self) -> None:
        self._answered.put(False)
        self._executor.shutdown()


class Follower:
    """A step runs from an optimiser's step to its next, or from a model's call to its next."""

    def __init__(
        self,
        new_session: Callable[[], Session],
        kind: str,
        skip: int,
        on_result: Callable[[Profile], None],
    ) -> None:
        self._new_session, self._kind, self._skip = new_session, kind, skip
        self._on_result = on_result
        self._hooks: list[RemovableHandle] = []
        self._optimiser_hook: RemovableHandle | None = None
        self._calls: Counter[nn.Module] = Counter()
        self._passes: dict[tuple[nn.Module, bool], ForwardPass] = {}  # the last, by grad mode
        self._optimiser: torch.optim.Optimizer | None = None
        self._phases: Phases | None = None
        self._handover: _Handover | None = None
        self._thread: int | None = None
        self._steps = 0
        self._finished = False

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        warnings.filterwarnings("ignore", ".*global hooks on modules")
        hook = nn.modules.module.register_module_forward_hook(self._any_call, with_kwargs=True)
        self._hooks = [hook]
        if self._kind != "forward":
            self._optimiser_hook = register_optimizer_step_post_hook(self._any_optimiser)
        try:
            yield
        finally:
            self._let_go()

    def _unhook(self, *, optimisers: bool = True) -> None:
        while self._hooks:
            self._hooks.pop().remove()
        if optimisers and self._optimiser_hook is not None:
            self._optimiser_hook.remove()

    def _let_go(self) -> None:
        self._unhook()
        if self._handover is not None:
            self._handover.close()
        if self._phases is not None:
            self._phases.close()
        self._handover = self._phases = None

    def _keep(self, module: nn.Module, args: Any, kwargs: Any) -> None:
        if _is_outermost():
            self._passes[module, torch.is_grad_enabled()] = ForwardPass(module, (args, kwargs))

    def _any_call(self, module: nn.Module, args: Any, kwargs: Any, _result: object) -> None:
        if not _is_outermost():
            return
        self._calls[module] += 1
        if self._calls[module] == 1 and size_of(module):
            # A call may change its arguments, but no global hook is given them beforehand.
            self._hooks.append(module.register_forward_pre_hook(self._keep, with_kwargs=True))
        if self._calls[module] == 1 and len(self._passes) < _MOST_KEPT:
            self._keep(module, args, kwargs)
        if not size_of(module):
            return
        has_gradients = any(each.grad is not None for each in module.parameters())
        may_train = self._kind == "auto" and torch.is_grad_enabled() and has_gradients
        enough = _MOST_ACCUMULATED if may_train else _CALLS_OF_A_LOOP
        if self._kind != "optimizer" and self._calls[module] >= enough:
            self._unhook()  # a hook on every module would slow the step that is to be measured
            self._hooks.append(module.register_forward_pre_hook(self._boundary))

    def _any_optimiser(self, optimiser: torch.optim.Optimizer, *_arguments: object) -> None:
        if self._optimiser is None:
            self._optimiser = optimiser
            self._unhook(optimisers=False)
        if optimiser is self._optimiser:
            self._boundary()

    def _boundary(self, *_arguments: object) -> None:
        if torch.compiler.is_compiling() or self._finished:
            return
        self._thread = self._thread or threading.get_ident()
        if self._thread != threading.get_ident():
            return
        self._steps += 1
        if self._steps > self._skip:
            self._advance()

    def _advance(self) -> None:
        """Works until the session needs a step, and then returns to the script."""
        request: Request = None
        try:
            if self._phases is None:
                self._phases = self._new_session().phases()
            if self._handover is None:
                request = next(self._phases)
            else:
                self._handover.step_done()
            if request is not None:
                self._handover = _Handover(request)
            if self._handover is not None and not self._handover.wants_step():
                handover, self._handover = self._handover, None
                handover.close()
                self._phases.send(handover.outcome.result())  # which asks for a step to trace
        except StopIteration as finished:
            self._finished = True
            self._passes.clear()
            self._on_result(finished.value)

    def finish(self) -> None:
        """If the script ended too soon, its last step is made again from what the hooks saw."""
        if self._finished:
            return
        if not self._passes:
            raise BadInputError(
                "the script called no nn.Module outside compiled code, so it has no steps to find; "
                "use --step script to repeat all of it, or call tj.profile(step) in it"
            )
        step, words = remade_step(list(self._passes.values()), self._optimiser)
        session = self._new_session()
        session.notes.append(
            "The script ended before the profile did, so its step was made again from inputs that "
            f"it had used: {words}. Let it run longer to profile its loop as it is."
        )
        self._on_result(drive(session.phases(), step))


def _is_outermost() -> bool:
    """Whether a hook is called for a module that no other module, nor autograd, has called."""
    if torch.compiler.is_compiling() or in_backward():
        return False
    code = nn.Module._call_impl.__code__
    return sum(frame.f_code is code for frame, _ in traceback.walk_stack(None)) == 1
