# The same file in every project: each stage fans out over a section of params.yaml.
#
# A stage depends on the code that can change its output. The schema, the paths and the wording
# of errors cannot, so params.py, entries.py, layout.py, stage.py and errors.py are left out.
vars:
  # For a params.yaml without these sections.
  - {samples: {}, translations: {}, datasets: {}, references: {}, pairs: {}, paired_models: {}}
  - {adapted_models: {}, evaluations: {}, thumbnails: {}, maps: {}, reports: {}}

stages:
  samples:
    foreach: ${samples}
    do:
      cmd: python -m stages.samples ${key}
      params: ["samples.${key}"]
      deps:
        - stages/samples.py
        - pipeline/reading/samples.py
        - pipeline/storage.py
      outs: ["data/samples/${key}"]

  corpus:
    foreach: ${corpora}
    do:
      cmd: python -m stages.corpus ${key}
      params: ["corpora.${key}"]
      deps:
        - ${item.path}
        - stages/corpus.py
        - pipeline/reading
        - pipeline/languages.py
        - pipeline/storage.py
      outs:
        - data/corpora/${key}/source.json
        - data/corpora/${key}/targets.json

  translate:
    foreach: ${translations}
    do:
      cmd: python -m stages.translate ${key}
      params: ["translations.${key}"]
      deps:
        - ${item.input}
        - ${item.folder}
        - stages/translate.py
        - pipeline/captioning
        - pipeline/decoding
        - pipeline/encoding
        - pipeline/methods
        - pipeline/models
        - pipeline/reading
        - pipeline/translation
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/slots.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/language_codes.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["${item.output}"]

  vocabulary:
    foreach: ${models}
    do:
      cmd: python -m stages.vocabulary ${key}
      params: ["models.${key}.vocabulary", "models.${key}.languages"]
      deps:
        - data/corpora/${item.corpus}/targets.json
        - stages/vocabulary.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/vocabularies/${key}.json"]

  concepts:
    foreach: ${concepts}
    do:
      cmd: python -m stages.concepts ${key}
      params: ["concepts.${key}.kind", "concepts.${key}.count", "concepts.${key}.parser"]
      deps:
        - data/corpora/${item.corpus}/source.json
        - stages/concepts.py
        - pipeline/text/concepts.py
        - pipeline/text/spacy_model.py
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/concepts/${key}.json"]

  embed_concepts:
    foreach: ${concepts}
    do:
      cmd: python -m stages.embed_concepts ${key}
      params: [backbone, "concepts.${key}.template"]
      deps:
        - data/concepts/${key}.json
        - stages/embed_concepts.py
        - pipeline/encoding
        - pipeline/text/segment.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/language_codes.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/features/concepts/${key}.h5"]

  embed_captions:
    foreach: ${corpora}
    do:
      cmd: python -m stages.embed_captions ${key}
      params: [backbone]
      deps:
        - data/corpora/${key}/source.json
        - stages/embed_captions.py
        - pipeline/encoding
        - pipeline/text/segment.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/language_codes.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/features/captions/${key}.h5"]

  index:
    foreach: ${corpora}
    do:
      cmd: python -m stages.index ${key}
      deps:
        - data/corpora/${key}/source.json
        - data/features/captions/${key}.h5
        - stages/index.py
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/indexes/${key}.h5"]

  neighbours:
    foreach: ${models}
    do:
      cmd: python -m stages.neighbours ${key}
      params: ["methods.${item.method}.neighbours"]
      deps:
        - data/features/captions/${item.corpus}.h5
        - stages/neighbours.py
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/encoding/neighbours.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/neighbours/${key}.h5"]

  dataset:
    foreach: ${datasets}
    do:
      cmd: python -m stages.dataset ${key}
      params: ["datasets.${key}"]
      deps:
        - ${item.media}
        - ${item.ids}
        - stages/dataset.py
        - pipeline/reading
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/datasets/${key}.json"]

  references:
    foreach: ${references}
    do:
      cmd: python -m stages.references ${key}
      params: ["references.${key}"]
      deps:
        - ${item.path}
        - data/datasets/${item.dataset}.json
        - stages/references.py
        - pipeline/reading
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/references/${key}.json"]

  embed_media:
    foreach: ${datasets}
    do:
      cmd: python -m stages.embed_media ${key}
      params: [backbone, "datasets.${key}.frames"]
      deps:
        - ${item.media}
        - data/datasets/${key}.json
        - stages/embed_media.py
        - pipeline/encoding
        - pipeline/reading/ids.py
        - pipeline/reading/media.py
        - pipeline/reading/rows.py
        - pipeline/reading/video.py
        - pipeline/reading/video_display.py
        - pipeline/reading/video_process.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/language_codes.py
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/features/media/${key}.h5"]

  pairs:
    foreach: ${pairs}
    do:
      cmd: python -m stages.pairs ${key}
      params: ["pairs.${key}"]
      deps:
        - ${item.path}
        - data/features/media/${item.dataset}.h5
        - stages/pairs.py
        - pipeline/encoding/features.py
        - pipeline/encoding/pairs.py
        - pipeline/reading
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/pairs/${key}"]

  vocabulary_pairs:
    foreach: ${paired_models}
    do:
      cmd: python -m stages.vocabulary_pairs ${key}
      params: ["paired_models.${key}.vocabulary"]
      deps:
        - data/pairs/${item.pairs}/captions.json
        - ${item.start}
        - stages/vocabulary_pairs.py
        - pipeline/encoding/features.py
        - pipeline/encoding/pairs.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/vocabularies/${key}.json"]

  # Only what the weights depend on. It loads a method's other files, and runs none of them.
  fit:
    foreach: ${models}
    do:
      cmd: python -m stages.fit ${key}
      params: ["models.${key}", "methods.${item.method}", decoder, training]
      deps:
        - data/corpora/${item.corpus}/source.json
        - data/corpora/${item.corpus}/targets.json
        - data/vocabularies/${key}.json
        - data/features/captions/${item.corpus}.h5
        - data/features/concepts/${item.concepts}.h5
        - data/neighbours/${key}.h5
        - stages/fit.py
        - pipeline/methods/custom
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/encoding/neighbours.py
        - pipeline/methods/__init__.py
        - pipeline/methods/interface.py
        - pipeline/methods/paper.py
        - pipeline/methods/plus/__init__.py
        - pipeline/models/decoder.py
        - pipeline/models/dropout.py
        - pipeline/models/fitted.py
        - pipeline/models/kinds.py
        - pipeline/models/lstm.py
        - pipeline/models/prompts.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/training/checkpoint.py
        - pipeline/training/examples.py
        - pipeline/training/from_text.py
        - pipeline/training/loop.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/decoders/${key}.safetensors"]
      plots:
        - data/curves/${key}.json: {x: step, y: loss}

  train:
    foreach: ${models}
    do:
      cmd: python -m stages.train ${key}
      params: ["models.${key}", "methods.${item.method}", decoding]
      deps:
        - data/decoders/${key}.safetensors
        - data/corpora/${item.corpus}/source.json
        - data/corpora/${item.corpus}/targets.json
        - data/vocabularies/${key}.json
        - data/features/captions/${item.corpus}.h5
        - data/features/concepts/${item.concepts}.h5
        - data/indexes/${item.corpus}.h5
        - stages/train.py
        - pipeline/methods
        - pipeline/models
        - pipeline/training
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/reading/ids.py
        - pipeline/reading/rows.py
        - pipeline/scoring/overlap.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/models/${key}", "data/seen/${key}.json"]

  adapt:
    foreach: ${adapted_models}
    do:
      cmd: python -m stages.adapt ${key}
      deps:
        - data/models/${item.model}
        - data/seen/${item.model}.json
        - data/features/media/${item.dataset}.h5
        - stages/adapt.py
        - pipeline/methods
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/models/card.py
        - pipeline/models/decoder.py
        - pipeline/models/dropout.py
        - pipeline/models/kinds.py
        - pipeline/models/lstm.py
        - pipeline/models/model.py
        - pipeline/reading/ids.py
        - pipeline/reading/rows.py
        - pipeline/scoring/overlap.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/models/${key}", "data/seen/${key}.json"]

  train_pairs:
    foreach: ${paired_models}
    do:
      cmd: python -m stages.train_pairs ${key}
      params: ["paired_models.${key}", decoder, training, decoding]
      deps:
        - data/pairs/${item.pairs}
        - data/vocabularies/${key}.json
        - ${item.start} # it holds the hash of its file in data/seen, and so stands for that too
        - ${item.validation}
        - stages/train_pairs.py
        - pipeline/decoding
        - pipeline/methods
        - pipeline/models
        - pipeline/training
        - pipeline/captioning/alternatives.py
        - pipeline/captioning/doubt.py
        - pipeline/captioning/generate.py
        - pipeline/captioning/request.py
        - pipeline/captioning/steps.py
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/encoding/pairs.py
        - pipeline/reading/ids.py
        - pipeline/reading/rows.py
        - pipeline/scoring/overlap.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/slots.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/models/${key}", "data/seen/${key}.json"]
      plots:
        - data/curves/${key}.json: {x: step, y: loss}

  predict:
    foreach: ${evaluations}
    do:
      cmd: python -m stages.predict ${key}
      params: ["evaluations.${key}"]
      deps:
        - data/models/${item.model}
        - data/features/media/${item.dataset}.h5
        - stages/predict.py
        - pipeline/decoding
        - pipeline/methods
        - pipeline/models
        - pipeline/captioning/alternatives.py
        - pipeline/captioning/doubt.py
        - pipeline/captioning/generate.py
        - pipeline/captioning/overrides.py
        - pipeline/captioning/request.py
        - pipeline/captioning/steps.py
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/slots.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/results/${key}/${item.output}.json", "data/exhibits/clues/${key}.json"]

  score:
    foreach: ${evaluations}
    do:
      cmd: python -m stages.score ${key}
      params: [scoring, "evaluations.${key}.lang"]
      deps:
        - data/results/${key}/predictions.json
        - data/references/${item.references}.json
        - data/datasets/${item.dataset}.json
        - data/features/media/${item.dataset}.h5
        - data/seen/${item.model}.json
        - stages/score.py
        - pipeline/scoring
        - pipeline/encoding/features.py
        - pipeline/reading/ids.py
        - pipeline/reading/rows.py
        - pipeline/text/segment.py
        - pipeline/text/words.py
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/exhibits/scores/${key}.json"]
      metrics: ["data/results/${key}/metrics.json"]

  wording:
    foreach: ${corpora}
    do:
      cmd: python -m stages.wording ${key}
      deps:
        - data/corpora/${key}/targets.json
        - stages/wording.py
        - pipeline/reporting/wording.py
        - pipeline/text/segment.py
        - pipeline/text/words.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/exhibits/wording/${key}.json"]

  thumbnails:
    foreach: ${thumbnails}
    do:
      cmd: python -m stages.thumbnails ${key}
      params: ["thumbnails.${key}"]
      deps:
        - data/datasets/${key}.json
        - data/features/media/${key}.h5 # it holds each file's hash, and so stands for the media
        - stages/thumbnails.py
        - pipeline/reporting/thumbnails.py
        - pipeline/encoding/features.py
        - pipeline/reading
        - pipeline/languages.py
        - pipeline/storage.py
      outs: ["data/exhibits/thumbnails/${key}.json"]

  embed_references:
    foreach: ${maps}
    do:
      cmd: python -m stages.embed_references ${key}
      params: [backbone, "maps.${key}", "references.${key}.lang"]
      deps:
        - data/references/${key}.json
        - stages/embed_references.py
        - pipeline/encoding
        - pipeline/reading
        - pipeline/text/segment.py
        - pipeline/hardware.py
        - pipeline/hub.py
        - pipeline/language_codes.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/storage.py
      outs: ["data/features/references/${key}.h5"]

  # DVC has no lists of dependencies, and fails on a folder that is absent. So what only some
  # projects have goes into data/exhibits, beside what all have.
  report:
    foreach: ${reports}
    do:
      cmd: python -m stages.report ${key}
      params:
        - params.yaml: # all of it: DVC cannot watch a section that may be absent
      deps:
        - data/curves
        - data/exhibits
        - data/features
        - data/models
        - stages/report.py
        - pipeline/methods
        - pipeline/models
        - pipeline/reading
        - pipeline/reporting
        - pipeline/encoding/features.py
        - pipeline/encoding/index.py
        - pipeline/scoring/cider.py
        - pipeline/scoring/meteor.py
        - pipeline/scoring/metrics.py
        - pipeline/scoring/overlap.py
        - pipeline/scoring/spice.py
        - pipeline/scoring/words.py
        - pipeline/text/facts.py
        - pipeline/text/mentions.py
        - pipeline/text/segment.py
        - pipeline/text/vocabulary.py
        - pipeline/text/words.py
        - pipeline/hub.py
        - pipeline/languages.py
        - pipeline/sampling.py
        - pipeline/settings.py
        - pipeline/storage.py
      outs: ["data/report/${key}.html"]
