"""The keys of `decoding` that only `plus` reads. They stand apart, so as to need no torch."""

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from ..settings import Decoding

# Sentences. From fewer, a decoder does not learn grammar, and most combinations are missing.
LITTLE_TEXT = 3_000
NEW_RUN = 10.0  # the loss for a run of words that the corpus lacks; more than votes differ by


class PlusDecoding(Decoding):
    """A default is also what a stored file means by leaving its key out, so it never changes."""

    temperature: PositiveFloat = 0.01
    candidates: PositiveInt = 24
    voters: PositiveInt = 200
    vote_temperature: PositiveFloat = 0.025
    evidence: NonNegativeFloat = 4.0
    likelihood: NonNegativeFloat = 0.0
    copy_penalty: NonNegativeFloat = 0.0
    detail: NonNegativeFloat = 0.0
    quotes: NonNegativeInt = 0
    known_runs: NonNegativeInt = 0
    follow: NonNegativeFloat = 0.0
    claims: NonNegativeFloat = 0.0
    panel: PositiveFloat | None = None
    even: float = 0.92
    new_from: float = -0.025

    @property
    def beams(self) -> int:
        return self.candidates

    @property
    def scorers(self) -> dict[str, float]:
        always = {"evidence": self.evidence, "likelihood": self.likelihood}
        optional = {"detail": self.detail, "new_run": NEW_RUN * bool(self.known_runs)}
        optional |= {"claims": self.claims, "follow": self.follow}
        used = {name: x for name, x in optional.items() if x}
        return {"consensus": 1.0} | always | {"copy": self.copy_penalty} | used
