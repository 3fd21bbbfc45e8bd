"""A sequence-to-sequence model of transformers as a translator."""

from collections.abc import Sequence
from typing import Any

import torch
from tqdm import tqdm

from ..entries import TranslationParams
from ..errors import UserError, warn
from ..hardware import detect_hardware
from ..hub import hub_errors, hub_file

MAX_TOKENS = 256  # of a sentence


@torch.inference_mode()
def translate_with_transformers(sentences: Sequence[str], entry: TranslationParams) -> list[str]:
    import transformers

    name = entry.name or entry.folder
    hub_file(name, "config.json")  # names a wrong model plainly
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with hub_errors(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, trust_remote_code=False, dtype=torch.float32
        )
    device = detect_hardware().device
    model.to(device).eval()
    prefix = _prefix(model.config, entry, name)
    options = _choose_languages(tokenizer, entry, name)

    ids = tokenizer([prefix + s for s in sentences], truncation=True, max_length=MAX_TOKENS)
    lengths = [len(tokens) for tokens in ids["input_ids"]]
    if cut := lengths.count(MAX_TOKENS):
        warn(f"{cut:,} sentences are cut to {MAX_TOKENS} tokens before translation.")
    order = sorted(range(len(sentences)), key=lengths.__getitem__)
    size = 32 if device.type == "cpu" else 128
    translations: dict[int, str] = {}
    with tqdm(desc="translate", total=len(order), unit=" sentences", delay=1) as bar:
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
            translations |= zip(rows, texts, strict=True)
            bar.update(len(rows))
    return [translations[row] for row in range(len(sentences))]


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
