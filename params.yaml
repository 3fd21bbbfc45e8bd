# The version of this file's format. An unknown key anywhere in the file is an error. A section
# that may be {} may also be left out.
version: 1

# The frozen model that embeds sentences and pictures.
#   name      a CLIP or SigLIP model of transformers, by hub name or folder; or one of open_clip, as
#             open_clip:MODEL:TAG, open_clip:hf-hub:REPO or open_clip:local-dir:FOLDER
#   revision  a commit on the hub, or null for the latest. Change it together with the name
backbone:
  name: google/siglip-base-patch16-224
  revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed

# Photographs to copy from scikit-image to data/samples/<entry>. {} copies none.
samples:
  photos: [astronaut.png, brick.png, camera.png, chelsea.png, coffee.png, coins.png, grass.png,
    gravel.png, hubble_deep_field.jpg, rocket.jpg]

# The text to learn from.
#   path      a file of sentences or annotations, a table, or a folder
#   source    the language that the backbone reads
#   column    optional: the text's column, by name or by number from 1, or a list as [en=2, de=4]
#   id_column optional: the column that names each row's picture, or a list to be joined by _
#   facts     optional: columns whose values are given for each picture, and never guessed
#   predict   optional: columns with one value in each row, which `plus` fills beside the caption
#   keywords  optional: a column with several values in each row, which it fills too
#   terms     optional: a text file with more keywords, one on each line, as Lightroom exports them
#   files     for a folder with a file for each language: those. They align by line, or by id
#   ids       optional, for a folder: a file in it that lists the items whose captions are used.
#             For plain files, it names each line's item
#   split     optional: only this split, or list of splits, of the `ids` file or else of `path`;
#             or all. The default is the training rows
#   without   optional: a folder of scored pictures, whose rows are not learnt
#   numbers   optional: only these of each item's captions, counted from 0
#   limit     optional: at most this many sentences, sampled by hash
#   exact     optional, for `plus`: embed at most this many distinct sentences, sampled by hash, and
#             estimate the others' features from them
#   split_sentences  optional: true splits each row into its sentences, after the limit
#   encoding  optional: utf-8 by default
corpora:
  starter:
    path: data/starter/corpus.tsv
    source: en

# Machine translation. Captions with ids become COCO results. Any others, such as a corpus's
# data/corpora/<entry>/targets.json, become a file with one more language, for a corpus's `path`.
#   input           a file of captions
#   output          data/translations/<name>.json, or an evaluation's predictions.json
#   source, target  languages
#   name            a sequence-to-sequence model of transformers on the hub, or null with a folder
#   folder          such a model or a multicap model, or data/none with a name
#   revision        optional: a commit on the hub; without it, the latest
#   prefix          optional: text before each sentence. T5's and Marian's are found without it
#   codes           optional: the model's codes for the two languages, as [eng_Latn, deu_Latn]
#   beam_size       optional, for transformers: 3 by default
#   encoding        optional: utf-8 by default
translations: {}

# The concepts that prompts are chosen from: the commonest of a corpus.
#   kind      noun (phrases, the paper's choice), verb, or noun+verb. Or everyday: a general list of
#             English nouns, by which `plus` knows that a thing is new
#   count     how many to keep; the paper has 1000. 0 needs no parser, for methods without prompts
#   template  the text that is embedded for a concept
#   parser    a spaCy model for the source language, by name or folder
concepts:
  starter:
    corpus: starter
    kind: noun
    count: 400
    template: "{concept}"
    parser: en_core_web_sm
  none: {corpus: starter, kind: noun, count: 0, template: "{concept}", parser: en_core_web_sm}

# How a model learns. `base`, the paper's ZS-CapCLIP, has none of MultiCapCLIP's three components.
# The paper has 16 prompts and 5 neighbours; a corpus of about a thousand sentences wants fewer.
# `plus` adds a memory of the training text, which is then part of the model's folder.
#   prompts     K, the concept prompts before each caption. 0 is off
#   neighbours  N: train on the feature of one of a sentence's N nearest, itself included. 1 is off
#   noise       epsilon, the standard deviation of the noise on each coordinate. 0 is off
#   memory      optional: project onto the training sentences, and let them vote on the captions
#   corpus_lengths  optional: take min_length and both max_length params from the text instead
#   kind, options   optional: a file in pipeline/methods/custom, and values for it to read
methods:
  base: {prompts: 0, neighbours: 1, noise: 0.0}
  paper: {prompts: 4, neighbours: 2, noise: 0.06}
  plus: {prompts: 0, neighbours: 5, noise: 0.01, memory: true, corpus_lengths: true}

# The decoder of every model. The paper's has 6 layers, width 512, 8 heads and feedforward 2048.
#   kind                transformer, or lstm, which has no use for heads and feedforward
#   language_embedding  add the language to each token's embedding
#   cross_attention     read the feature itself. Without it, the prompts alone show the picture
decoder:
  kind: transformer
  layers: 2
  width: 192
  heads: 4
  feedforward: 384
  dropout: 0.0
  language_embedding: true
  cross_attention: true

# A change here fits the decoders again. They learn by AdamW, and an epoch shows each sentence once
# in each of the model's languages.
#   epochs      0 is for paired_models that start from `plus`, which then only keeps the pairs
#   max_steps   optional: stop after this many batches, if the epochs have more
#   warmup      the share of the steps in which the learning rate rises
#   schedule    after that, constant (the paper's) or linear (down to zero)
#   max_length  the decoder does not learn from sentences of more tokens
training:
  epochs: 18
  batch_size: 32
  learning_rate: 0.002
  warmup: 0.1
  schedule: linear
  weight_decay: 0.01
  label_smoothing: 0.1
  max_length: 40
  seed: 0

# Stored in each model; a change here fits no text-only decoder again. An evaluation's `decoding` goes
# over these settings of beam search. Lengths are in tokens, by language.
#   length_penalty    a finished caption's log-probability is divided by its length to this power
#   rerank            optional: the weight of each file in pipeline/methods/rerankers to use
# For `plus`, in place of beam_size. A key that is left out has its default in methods/plus_settings.py:
#   temperature       of the projection's softmax over the training sentences
#   candidates        its beam size: the captions to choose among
#   voters            how many of the nearest sentences vote
#   vote_temperature  of the softmax that weighs their votes
#   evidence          how much the match of a caption's words to the picture counts. 0 is off
#   likelihood        how much the decoder's own score for a caption counts. 0 is off
#   copy_penalty      what a caption loses for being a training sentence. 0 is off
#   claims            how much it counts to say what is likely true, and no more. 0 is off
#   detail            how much a caption gains by saying more of what the voters say. 0 is off
#   quotes            how many voters are candidates too: the best by `claims`, or else the nearest
#   known_runs        prefer captions whose every run of so many words is in the corpus. 0 is off
#   follow            how much it counts to say what the caption in the first language says. 0 is off
# Optional, and set by a model that measures itself on pairs:
#   panel             for the certainty, a claim is true if one of so many voters makes it
#   even              the cosine to the nearest of the pairs at which they have half the vote
#   new_from          an everyday noun's lead over the nearest sentence at which a thing may be new
decoding:
  beam_size: 3
  length_penalty: 1.0
  min_length: 5
  max_length: {default: 30}
  voters: 100
  likelihood: 1.0
  copy_penalty: 0.3
  quotes: 24
  known_runs: 3
  follow: 3.0

# Each entry is trained on text alone, into data/models/<entry>.
#   corpus, concepts, method  entries of the sections above
#   vocabulary                what cuts the text: `learnt` from it, `words`, or a BERT model by hub
#                             name or folder
#   languages                 those of the corpus that the model writes; the first is its default
#   decoder, training         optional: keys of those sections to change for this entry
models:
  plus:
    corpus: starter
    concepts: none
    method: plus
    vocabulary: learnt
    languages: [en, zh, de, fr]
    training: {epochs: 12}
  paper:
    corpus: starter
    concepts: starter
    method: paper
    vocabulary: google-bert/bert-base-multilingual-cased
    languages: [en, zh, de, fr]

# The pictures and videos to caption.
#   media         a folder, searched with its subfolders
#   ids           an annotation file or a list of ids; data/none for every file in the folder
#   frames        per video
#   lang          optional: only the items that have a caption in this language in the `ids` file
#   column, id_column  optional: those of the `ids` file, as for a corpus
#   split         optional: only this split, or list of splits, of the annotation file
#   limit, seed   optional: at most this many items, sampled by hash
#   offset        optional: pass over this many first, to get what a sample of that size left
#   expected      optional: the published number of items, to report beside the number found
#   skip_missing  optional: true leaves out a listed item that has no file, which is else an error
#   skip_unreadable  optional: true does so for a damaged file. The metrics count it as `skipped`
#   encoding      optional: that of the `ids` file, utf-8 by default
datasets:
  photos:
    media: data/samples/photos
    ids: data/none
    frames: 8

# What to score a data set's captions against.
#   path      a file of captions with ids, a folder, or data/none to leave the captions unscored
#   column, id_column  optional: as for a corpus
#   predict, keywords  optional: as for a corpus. Those that the file has are scored
#   files     for a folder: the files in it. Without them, each .txt file in it is one caption
#   ids       optional, for a folder of plain files: the file in it that names each line's item
#   encoding  optional: utf-8 by default
references:
  photos-en: {dataset: photos, lang: en, path: data/starter/references.tsv}
  photos-zh: {dataset: photos, lang: zh, path: data/starter/references.tsv}
  photos-de: {dataset: photos, lang: de, path: data/starter/references.tsv}
  photos-fr: {dataset: photos, lang: fr, path: data/starter/references.tsv}

# Each entry is a `plus` model that has also learnt from unlabelled pictures, in data/models/<entry>.
#   model    the entry of models that it starts from
#   dataset  the entry of datasets with those pictures or videos
adapted_models: {}

# A data set with its captions, to learn from or to validate on, in data/pairs/<entry>.
#   dataset, languages
#   path, ids, column, id_column, encoding  as for references
#   predict, keywords    optional: as for a corpus. The pictures teach those that the file has
#   files                for a folder: the list of files in it for each language
#   limit, seed          optional: at most this many items, each with all its captions
pairs: {}

# Each entry is trained on pairs, into data/models/<entry>.
#   pairs              an entry of the section above
#   start              a model's folder to fine-tune, such as data/models/paper, or data/none
#   vocabulary         as for models; null with a start, whose vocabulary gains what it lacks
#   validation         data/pairs/<entry> keeps the epoch of best CIDEr on it; data/none the last
#   decoder, training  optional: keys of those sections to change for this entry. With a start,
#                      the defaults are a constant learning_rate of 1e-5 and no warmup
paired_models: {}

# Each entry writes predictions.json and metrics.json to data/results/<entry>.
#   model     an entry of models, adapted_models or paired_models
#   output    predictions; or untranslated, for late translation: the model then writes its first
#             language to untranslated.json, and an entry of translations writes predictions.json
#   decoding  optional: keys of `decoding` to change for this entry, such as {voters: 50}. A null
#             keeps the model's value, and lets `dvc exp run -S` find the key
evaluations:
  plus-en: {model: plus, dataset: photos, lang: en, references: photos-en, output: predictions,
    decoding: {temperature: null, candidates: null, voters: null, vote_temperature: null,
      evidence: null, likelihood: null, copy_penalty: null, detail: null, quotes: null,
      known_runs: null, follow: null}}
  plus-zh: {model: plus, dataset: photos, lang: zh, references: photos-zh, output: predictions,
    decoding: {temperature: null, candidates: null, voters: null, vote_temperature: null,
      evidence: null, likelihood: null, copy_penalty: null, detail: null, quotes: null,
      known_runs: null, follow: null}}
  plus-de: {model: plus, dataset: photos, lang: de, references: photos-de, output: predictions,
    decoding: {temperature: null, candidates: null, voters: null, vote_temperature: null,
      evidence: null, likelihood: null, copy_penalty: null, detail: null, quotes: null,
      known_runs: null, follow: null}}
  plus-fr: {model: plus, dataset: photos, lang: fr, references: photos-fr, output: predictions,
    decoding: {temperature: null, candidates: null, voters: null, vote_temperature: null,
      evidence: null, likelihood: null, copy_penalty: null, detail: null, quotes: null,
      known_runs: null, follow: null}}
  paper-en: {model: paper, dataset: photos, lang: en, references: photos-en, output: predictions,
    decoding: {beam_size: null, length_penalty: null}}
  paper-zh: {model: paper, dataset: photos, lang: zh, references: photos-zh, output: predictions,
    decoding: {beam_size: null, length_penalty: null}}
  paper-de: {model: paper, dataset: photos, lang: de, references: photos-de, output: predictions,
    decoding: {beam_size: null, length_penalty: null}}
  paper-fr: {model: paper, dataset: photos, lang: fr, references: photos-fr, output: predictions,
    decoding: {beam_size: null, length_penalty: null}}

# BLEU, ROUGE-L and CIDEr are always computed.
#   meteor  add METEOR, for English, where Java is installed
#   spice   add SPICE, for English. It needs Java, and downloads Stanford CoreNLP on first use
scoring:
  meteor: true
  spice: false

# The data sets whose pictures the report shows. These small copies are never pushed.
#   limit  at most this many items, sampled by hash. Others are shown without a picture
thumbnails:
  photos: {limit: 5000}

# The entries of references that the report maps beside their pictures, for each text-only model.
# They must be in a language that the backbone reads.
#   limit  at most this many items, sampled by hash, each with its first reference
maps:
  photos-en: {limit: 200}

# Each entry writes data/report/<entry>.html. {} writes none.
#   examples  how many best, worst and random captions of each evaluation
#   seed      of the random ones
reports:
  index: {examples: 3, seed: 0}
