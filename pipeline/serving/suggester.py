"""The work behind a review: embedding its files, and captioning those that a person needs next."""

import time
from collections.abc import Iterator
from itertools import chain, islice, tee

from ..captioning.captioner import Caption, Captioner, Embedded, Unreadable
from ..captioning.corrections import Corrections
from ..captioning.options import Options
from .review import Item, Review
from .stop import Stop

BATCH = 16  # captioned at once: few, so that a correction never waits long for its turn
SECONDS = 1.0  # of embedding, after which what is there is captioned


class Suggester:
    def __init__(self, review: Review, captioner: Captioner, frames: int, options: Options) -> None:
        self._review, self._captioner, self._options = review, captioner, options
        self._frames = frames
        self._embedded: dict[Item, Embedded] = {}
        self._learnt_from: dict[Item, Corrections] = {}  # what each suggestion was made with
        order, ahead = tee(self._in_order_of_need())
        found = captioner.embed((item.path for item in ahead), frames=frames)
        self._embedding = zip(order, found, strict=True)

    def run(self, stop: Stop) -> None:
        while not stop.heard:
            self._review.follow_file()  # also while no page is open
            if not self.step():
                time.sleep(0.2)

    def step(self) -> bool:
        """False if there was nothing to do."""
        shown = (item for item in self._review.wanted if item in self._embedded and not item.saved)
        latest = self._review.corrections
        self._caption(outdated := [i for i in shown if self._learnt_from.get(i) is not latest])
        embedded = self._embed_some()
        new = (item for item in self._embedded if not item.saved and item not in self._learnt_from)
        self._caption(first := list(islice(new, BATCH)))
        return bool(outdated or embedded or first)

    def _in_order_of_need(self) -> Iterator[Item]:
        """Reviewed files come last. They are read to see that they have not changed."""
        left = dict.fromkeys(sorted(self._review.items.values(), key=lambda i: bool(i.saved)))
        while left:
            item = next(chain((item for item in self._review.wanted if item in left), left))
            del left[item]
            yield item

    def _embed_some(self) -> bool:
        end, any_found = time.monotonic() + SECONDS, False
        for item, found in islice(self._embedding, BATCH):
            any_found = True
            self._review.identify(item)
            if isinstance(found, Unreadable):
                self._review.suggest(item, None, found.error)
            else:
                self._embedded[item] = found
            if time.monotonic() > end:
                break
        return any_found

    def _caption(self, items: list[Item]) -> None:
        review, corrections = self._review, self._review.corrections
        self._learnt_from |= dict.fromkeys(items, corrections)
        # One that was decided just now would be given its own correction as a suggestion.
        items = [i for i in items if not i.saved and i.hash == self._embedded[i].hash]
        if not items:
            return
        options = self._options | {"corrections": corrections}
        embedded = [self._embedded[item] for item in items]
        results = self._captioner.caption(embedded, review.lang, frames=self._frames, **options)
        for item, result in zip(items, results, strict=True):
            if isinstance(result, Caption):
                review.suggest(item, result)
            else:
                review.suggest(item, None, result.error)
