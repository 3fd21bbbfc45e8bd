"""The work behind a review: embedding its files, and captioning those that a person needs next."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, islice, tee

from ..captioning.captioner import Captioner, Embedded, Unreadable
from ..captioning.options import Options
from .review import Item, Review
from .stop import Stop

BATCH = 16  # captioned at once: few, so that a correction never waits long for its turn
SECONDS = 1.0  # of embedding, after which what is there is captioned


class Suggester:
    def __init__(self, review: Review, captioner: Captioner, options: Options) -> None:
        self._review, self._embedded = review, dict[Item, Embedded]()
        self._captions = partial(captioner.caption, lang=review.lang, **options)
        order, ahead = tee(self._in_order_of_need())
        found = captioner.embed((item.path for item in ahead), frames=options["frames"])
        self._embedding = zip(order, found, strict=True)

    def run(self, stop: Stop) -> None:
        while not stop.heard:
            self._review.follow_file()  # also while no page is open
            if not self.step():
                time.sleep(0.2)

    def step(self) -> bool:
        """False if there was nothing to do."""
        if self._caption(self._review.outdated()):
            return True
        embedded = self._embed_some()
        return self._caption(item for item in self._embedded if not item.learnt_from) or embedded

    def _in_order_of_need(self) -> Iterator[Item]:
        """Reviewed files come last. They are read to see that they have not changed."""
        left = dict.fromkeys(sorted(self._review.items.values(), key=lambda i: bool(i.saved)))
        while left:
            item = next(chain((item for item in self._review.wanted if item in left), left))
            del left[item]
            yield item

    def _embed_some(self) -> bool:
        end, found = time.monotonic() + SECONDS, None
        for item, found in islice(self._embedding, BATCH):
            self._review.identify(item)
            if isinstance(found, Unreadable):
                self._review.suggest(item, found, self._review.file.corrections)
            else:
                self._embedded[item] = found
            if time.monotonic() > end:
                break
        return found is not None

    def _caption(self, items: Iterable[Item]) -> bool:
        with self._review.lock:  # or one that is being decided could be offered its own correction
            corrections, known = self._review.file.corrections, self._embedded
            ready = (i for i in items if i in known and i.hash == known[i].hash and i.needs_model)
            batch = {item: known[item] for item in islice(ready, BATCH)}
            decided = {item for item in batch if item.saved}
        results = self._captions([*batch.values()], corrections=corrections) if batch else []
        for item, result in zip(batch, results, strict=True):
            self._review.suggest(item, result, None if item in decided else corrections)
        return bool(batch)
