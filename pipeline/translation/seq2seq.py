"""A sequence-to-sequence model of transformers as a translator."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from langcodes import standardize_tag, tag_is_valid

from ..entries import TranslationParams
from ..errors import UserError, warn
from ..hardware import detect_hardware
from ..hub import hub_errors
from ..language_codes import closest_code
from ..languages import primary

MAX_TOKENS = 256  # of a sentence


@torch.inference_mode()
def translate_with_transformers(
    sentences: Sequence[str], entry: TranslationParams, revision: str | None
) -> Iterator[dict[str, str]]:
    """Batch by batch, each sentence with its translation."""
    import transformers

    name = entry.name or entry.folder
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with hub_errors(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False
        )
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, revision=revision, trust_remote_code=False, dtype=torch.float32
        )
    device = detect_hardware().device
    model.to(device).eval()
    if hasattr(tokenizer, "supported_language_codes"):
        prefix = _marian_prefix(tokenizer, entry, name)
    else:
        prefix = _prefix(model.config, entry, name)
    options = _choose_languages(tokenizer, entry, name)

    ids = tokenizer([prefix + s for s in sentences], truncation=True, max_length=MAX_TOKENS)
    lengths = [len(tokens) for tokens in ids["input_ids"]]
    if cut := lengths.count(MAX_TOKENS):
        warn(f"{cut:,} sentences are cut to {MAX_TOKENS} tokens before translation.")
    order = sorted(range(len(sentences)), key=lengths.__getitem__)
    size = 32 if device.type == "cpu" else 128
    for rows in (order[start : start + size] for start in range(0, len(order), size)):
        batch = tokenizer.pad(
            {"input_ids": [ids["input_ids"][row] for row in rows]}, return_tensors="pt"
        )
        output = model.generate(
            **batch.to(device),
            **options,
            do_sample=False,
            num_beams=entry.beam_size,
            max_new_tokens=2 * lengths[rows[-1]] + 10,  # ends a model that repeats itself
        )
        texts = tokenizer.batch_decode(output, skip_special_tokens=True)
        yield {sentences[row]: text for row, text in zip(rows, texts, strict=True)}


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
