"""A sequence-to-sequence model of transformers as a translator."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from langcodes import standardize_tag, tag_is_valid

from ..entries import TranslationParams
from ..errors import UserError
from ..hardware import Batches, detect_hardware
from ..hub import Pretrained
from ..languages import closest_code, primary

MAX_TOKENS = 256  # of a sentence


class Seq2Seq:
    """Making one checks its languages, and loads no weights."""

    def __init__(self, entry: TranslationParams, source: Pretrained) -> None:
        self.source, self.beam_size, name = source, entry.beam_size, source.name
        if not (config := source.load("AutoConfig")).is_encoder_decoder:
            raise UserError(f"{name} is no translator. Name a sequence-to-sequence model.")
        self.tokenizer = source.load("AutoTokenizer")
        if hasattr(self.tokenizer, "supported_language_codes"):
            self.prefix = _marian_prefix(self.tokenizer, entry, name)
        else:
            self.prefix = _prefix(config, entry, name)
        self.options = _choose_languages(self.tokenizer, entry, name)

    @torch.inference_mode()
    def __call__(self, sentences: Sequence[str]) -> Iterator[dict[str, str]]:
        """Batch by batch, each sentence with its translation. One that does not end is blank."""
        tokenizer, device = self.tokenizer, detect_hardware().device
        ids = {text: tokenizer(self.prefix + text)["input_ids"] for text in sentences}
        order = sorted(ids, key=lambda text: len(ids[text]))
        if len(ids[order[-1]]) > MAX_TOKENS:
            raise UserError(
                f"A translator takes {MAX_TOKENS} tokens, and {order[-1]!r:.60} is longer. "
                "Shorten such rows, or give their corpus `split_sentences: true`."
            )
        model = self.source.load("AutoModelForSeq2SeqLM", dtype=torch.float32).to(device).eval()

        def translate(texts: Sequence[str]) -> dict[str, str]:
            batch = tokenizer.pad({"input_ids": [ids[text] for text in texts]}, return_tensors="pt")
            most = 2 * len(ids[texts[-1]]) + 10  # ends a model that repeats itself
            search = {"do_sample": False, "num_beams": self.beam_size, "max_new_tokens": most}
            output = model.generate(**batch.to(device), **self.options, **search)
            # Some models are forced to end at the last step, so the one before it tells.
            ends = {tokenizer.eos_token_id, tokenizer.pad_token_id}
            rows: list[list[int]] = output.tolist()
            whole = [row if set(row[most - 1 :]) <= ends else [] for row in rows]
            written = tokenizer.batch_decode(whole, skip_special_tokens=True)
            return dict(zip(texts, written, strict=True))

        yield from Batches(32, device).map(translate, order)


def _marian_prefix(tokenizer: Any, entry: TranslationParams, name: str) -> str:
    """Marian translates one way, whatever it is given. With several targets, a code picks one."""
    source, target = entry.codes or [entry.source, entry.target]
    reads, writes = tokenizer.source_lang, tokenizer.target_lang
    if _is_other_language(reads, source) or _is_other_language(writes, target):
        raise UserError(
            f"{name} translates {reads} to {writes}, and not {source} to {target}. Name another "
            "translator or, if this one was tuned to your languages, give the translation "
            f"`codes: [{reads}, {writes}]`."
        )
    codes = [code.strip("<>") for code in tokenizer.supported_language_codes]
    if entry.prefix is not None:
        given = re.match(">>(.*?)<<", entry.prefix)
        if not given or given[1] in codes:
            return entry.prefix
        target = given[0]
    elif code := closest_code(target, codes):
        return f">>{code}<< "
    elif not codes or target == writes:
        return ""
    raise UserError(
        f"{name} has no target language {target}. Its codes are: {', '.join(codes) or 'none'}. "
        "Name another translator, or give the `prefix` as '>>code<< '."
    )


def _is_other_language(theirs: str | None, ours: str) -> bool:
    """Only a language with a code of two letters counts: `gem`, `mul` and `ROMANCE` are groups."""
    if not (theirs and tag_is_valid(theirs) and tag_is_valid(ours)):
        return False
    their_language, our_language = (primary(standardize_tag(tag, True)) for tag in (theirs, ours))
    return len(their_language) == 2 and not closest_code(our_language, [their_language])


def _prefix(config: Any, entry: TranslationParams, name: str) -> str:
    """T5 lists its tasks with their prefixes. Asked for another language, it writes German."""
    if entry.prefix is not None:
        return entry.prefix
    tasks = getattr(config, "task_specific_params", None) or {}
    known = [task.removeprefix("translation_") for task in tasks if "_to_" in task]
    wanted = f"{entry.source}_to_{entry.target}"
    if known and wanted not in known:
        raise UserError(
            f"{name} does not translate {entry.source} to {entry.target}; it knows: "
            f"{', '.join(known).replace('_', ' ')}. Name another translator, or give its `prefix`."
        )
    return tasks[f"translation_{wanted}"].get("prefix", "") if known else ""


def _choose_languages(tokenizer: Any, entry: TranslationParams, name: str) -> dict[str, int]:
    """NLLB, M2M100 and mBART are told both languages, in codes of their own."""
    if not hasattr(tokenizer, "src_lang"):
        return {}
    codes = entry.codes or [entry.source, entry.target]
    vocabulary = tokenizer.get_vocab()
    special = set(map(str, tokenizer.all_special_tokens))
    tokens = [next((t for t in (f"__{c}__", c) if t in special), None) for c in codes]
    if None in tokens:
        raise UserError(
            f"{name} has no language {codes[tokens.index(None)]!r}. Give the translation its own "
            "codes for source and target, such as `codes: [eng_Latn, deu_Latn]`."
        )
    tokenizer.src_lang = codes[0]
    return {"forced_bos_token_id": vocabulary[tokens[1]]}
