"""Flow engines that break `preflight.first`."""

from .engine import Engine


class ProbesBeforeCheckingPrices(Engine):
    """Probes the models, and only then looks for their prices."""

    breaks = "preflight.first"

    def price_refusals(self):
        self.probe_models()
        return super().price_refusals()


class RunsUpToTheUnpricedStep(Engine):
    """Refuses an unpriced model only after running the steps that come before it."""

    breaks = "preflight.first"

    def note_refused(self, refusals):
        if refusals[0]["kind"] == "budget_missing_price":
            self.begin()
            for step in self.flow["steps"]:
                if self.model_of(step) == refusals[0]["model"] or self.run_step(step):
                    break


class ProbesDespiteABadHeader(Engine):
    """Probes the models of a flow whose header it refuses."""

    breaks = "preflight.first"

    def note_refused(self, refusals):
        if refusals[0]["kind"] == "budget_syntax_invalid":
            self.probe_models()


class ProjectDefaultIsProbedOnLoad(Engine):
    """Probes the project's default model as it loads the project, before preflight."""

    breaks = "preflight.first"

    def preflight(self):
        if self.world.default_model:
            self.world.probe(self.world.default_model)
        return super().preflight()
