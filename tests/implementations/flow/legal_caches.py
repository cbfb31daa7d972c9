"""Flow engines that are unusual but right: caches."""

import json

from .memoizing import HasACache


class CachesThePriceCheckByItsModels(HasACache):
    """Caches the price check under the resolved models, which are all that it depends on."""

    legal = True

    def price_refusals(self):
        return self.cached(json.dumps(self.models_to_price()), super().price_refusals)


class PriceCheckIsCachedUnderTheFlowsText(HasACache):
    """The project default is not in the key, but it cannot change while the engine lives."""

    legal = True

    def price_refusals(self):
        return self.cached(json.dumps(self.flow, sort_keys=True), super().price_refusals)
