"""Flow engines that are unusual but right: caches."""

import json

from .memoizing import HasACache


class CachesThePriceCheckByItsModels(HasACache):
    """Caches the price check under the resolved models, which are all that it depends on."""

    legal = True

    def price_refusals(self):
        return self.cached(json.dumps(self.models_to_price()), super().price_refusals)
