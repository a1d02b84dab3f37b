"""What a script and a notebook have in common: top-level code, samples of everything, a report."""

import types
from collections.abc import Callable

from .._compiler.runtime import adoption, blocks, sampler


class Program:
    def __init__(self, is_exact: bool) -> None:
        self._blocks = blocks.Blocks(is_exact)
        self._obstacle = ""
        self.timeline = sampler.Timeline(adoption.Adopter(is_exact))

    def code_of(
        self, tree: blocks.Tree, compile_tree: Callable[[blocks.Tree], types.CodeType]
    ) -> types.CodeType:
        return blocks.module_code(tree, compile_tree, self._blocks)

    def give_up(self, obstacle: str) -> None:
        """Nothing is to be compiled, or even loaded."""
        self._obstacle = obstacle
        self._blocks.is_wanted = False

    def begin(self) -> None:
        if not self._obstacle:
            sampler.whole_program = self.timeline
            sampler.wake()

    def end(self) -> None:
        sampler.whole_program = None

    def forget(self) -> None:
        """The next report is to begin here."""
        self.timeline.seconds.clear()
        self.timeline.compiling = 0.0
        self._blocks.profiles.clear()

    def release(self) -> None:
        """Every function that samples have found gets its own code back."""
        for profile in self.timeline.adopter.profiles:
            profile.release(profile.code)

    def report(self, name: str, full: bool = False) -> str:
        if self._obstacle:
            return f"{name} ran as written, since {self._obstacle}."
        from .._compiler.runtime.report import report_of  # Only now, since it loads NumPy.

        return report_of(name, self._blocks.profiles, [self.timeline], full)
