"""Work whose iterations each make one call, with no training and no callbacks."""

from types import SimpleNamespace
from typing import Any

from evaluable.execution import notices
from evaluable.execution.work import Call, Work


class OneStep(Work):
    """Each outcome has its `number`, its `notices`, and whatever `step` adds."""

    def step(self, context: Any) -> None:
        raise NotImplementedError

    def calls(self, stage: str) -> list[Call]:
        return [(self.step, None)] if stage == "predict" else []

    def start(self, number: int) -> tuple[Any, list[Any]]:
        return SimpleNamespace(number=number, notices=notices.start()), []

    def finish(self, context: Any, callbacks: list[Any]) -> Any:
        return context
