# pipeline/project/starter.yaml explains every key, and has the sections left out here.
version: 1

backbone:  # the frozen model that embeds sentences and pictures
  name: ../backbone
  revision:

corpora:  # the text to learn from
  own: {path: ../titles.csv, encoding: utf-8, column: title, source: en, facts: [
      brand], exact: 60}

concepts:  # what prompts are chosen from; a count of 0 is for methods without prompts
  none: {corpus: own, kind: noun, count: 0, template: '{concept}', parser: 
      en_core_web_sm}

methods:  # how a model learns and chooses its captions
  plus: {prompts: 0, neighbours: 5, noise: 0.01, memory: true, corpus_lengths: 
      true}

decoder:  # the size of each model
  layers: 1
  width: 32
  heads: 2
  feedforward: 32
  dropout: 0.0
training:  # a change here fits the decoders again
  epochs: 30
  batch_size: 16
  learning_rate: 0.01
  schedule: linear
decoding:  # stored in each model; a change here fits no text-only decoder again
  length_penalty: 1.0
  temperature: 0.01
  candidates: 24
  voters: 100
  vote_temperature: 0.025
  evidence: 4.0
  likelihood: 1.0
  copy_penalty: 0.3
  detail: 0.0
  quotes: 0
  known_runs: 3

models:  # each learns from text alone, into data/models/<entry>
  text-only: {corpus: own, concepts: none, method: plus, vocabulary: learnt, 
      languages: [en]}

datasets:  # the pictures and videos to caption
  unlabelled: {media: ../media, ids: data/none, frames: 8, skip_unreadable: true}
  added:
    media: data/added/media
    ids: data/added/captions/en.csv
    frames: 8

adapted_models:  # each is a text-only model that has also learnt from unlabelled pictures
  plus: {model: text-only, dataset: unlabelled}

scoring:  # beside BLEU, ROUGE-L and CIDEr
  meteor: true
  spice: false

reports:  # each writes data/report/<entry>.html
  index: {examples: 3, seed: 0}
pairs:
  added:
    dataset: added
    path: data/added/captions
    languages:
    - en
    files:
      en:
      - en.csv
paired_models:
  tuned:
    pairs: added
    start: data/models/text-only
    vocabulary:
    validation: data/none
    training:
      learning_rate: 1e-05
      warmup: 0.0
      schedule: constant
      epochs: 8
      batch_size: 16
      keep_pairs: true
