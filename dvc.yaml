# The same file in every project. Each stage but the first fans out over a section of params.yaml.
#
# `inputs` runs every time, and writes a stamp for each of the others: the hashes of the installed
# code that it can run, and of the files outside DVC that it reads. A stage depends on its stamp.
#
# `persist` keeps an output that cannot be made again without raw data or a download, until its
# stage has written a new one. `cache: false` keeps copies of pictures off the remote.
vars:
  # For a params.yaml without these sections.
  - {samples: {}, translations: {}, datasets: {}, references: {}, pairs: {}, paired_models: {}}
  - {adapted_models: {}, evaluations: {}, thumbnails: {}, maps: {}, reports: {}}

stages:
  inputs:
    cmd: python -m multicap.stage inputs
    always_changed: true
    outs:
      - data/inputs: {persist: true}

  samples:
    foreach: ${samples}
    do:
      cmd: python -m multicap.stage samples ${key}
      params: ["samples.${key}"]
      deps:
        - data/inputs/samples.json
      outs: ["data/samples/${key}"]

  corpus:
    foreach: ${corpora}
    do:
      cmd: python -m multicap.stage corpus ${key}
      params: ["corpora.${key}"]
      deps:
        - ${item.path}
        - data/inputs/corpus/${key}.json
      outs:
        - data/corpora/${key}/source.json: {persist: true}
        - data/corpora/${key}/targets.json: {persist: true}

  translate:
    foreach: ${translations}
    do:
      cmd: python -m multicap.stage translate ${key}
      params: ["translations.${key}"]
      deps:
        - ${item.input}
        - ${item.folder}
        - pipeline/methods/custom
        - pipeline/methods/rerankers
        - data/inputs/translate/${key}.json
      outs:
        - ${item.output}: {persist: true}

  vocabulary:
    foreach: ${models}
    do:
      cmd: python -m multicap.stage vocabulary ${key}
      params: ["models.${key}.vocabulary", "models.${key}.languages"]
      deps:
        - data/corpora/${item.corpus}/targets.json
        - data/inputs/vocabulary/${key}.json
      outs:
        - data/vocabularies/${key}.json: {persist: true}

  concepts:
    foreach: ${concepts}
    do:
      cmd: python -m multicap.stage concepts ${key}
      params: ["concepts.${key}.kind", "concepts.${key}.count", "concepts.${key}.parser"]
      deps:
        - data/corpora/${item.corpus}/source.json
        - data/inputs/concepts/${key}.json
      outs:
        - data/concepts/${key}.json: {persist: true}

  embed_concepts:
    foreach: ${concepts}
    do:
      cmd: python -m multicap.stage embed_concepts ${key}
      params: [backbone, "concepts.${key}.template"]
      deps:
        - data/concepts/${key}.json
        - data/inputs/embed_concepts/${key}.json
      outs:
        - data/features/concepts/${key}.h5: {persist: true}

  embed_captions:
    foreach: ${corpora}
    do:
      cmd: python -m multicap.stage embed_captions ${key}
      params: [backbone]
      deps:
        - data/corpora/${key}/source.json
        - data/inputs/embed_captions/${key}.json
      outs:
        - data/features/captions/${key}.h5: {persist: true}

  index:
    foreach: ${corpora}
    do:
      cmd: python -m multicap.stage index ${key}
      deps:
        - data/corpora/${key}/source.json
        - data/features/captions/${key}.h5
        - data/inputs/index.json
      outs: ["data/indexes/${key}.h5"]

  neighbours:
    foreach: ${models}
    do:
      cmd: python -m multicap.stage neighbours ${key}
      params: ["methods.${item.method}.neighbours"]
      deps:
        - data/features/captions/${item.corpus}.h5
        - data/inputs/neighbours.json
      outs: ["data/neighbours/${key}.h5"]

  dataset:
    foreach: ${datasets}
    do:
      cmd: python -m multicap.stage dataset ${key}
      params: ["datasets.${key}"]
      deps:
        - ${item.media}
        - ${item.ids}
        - data/inputs/dataset/${key}.json
      outs:
        - data/datasets/${key}.json: {persist: true}

  references:
    foreach: ${references}
    do:
      cmd: python -m multicap.stage references ${key}
      params: ["references.${key}"]
      deps:
        - ${item.path}
        - data/datasets/${item.dataset}.json
        - data/inputs/references/${key}.json
      outs:
        - data/references/${key}.json: {persist: true}

  embed_media:
    foreach: ${datasets}
    do:
      cmd: python -m multicap.stage embed_media ${key}
      params: [backbone, "datasets.${key}.frames"]
      deps:
        - data/datasets/${key}.json
        - data/inputs/embed_media/${key}.json
      outs:
        - data/features/media/${key}.h5: {persist: true}

  pairs:
    foreach: ${pairs}
    do:
      cmd: python -m multicap.stage pairs ${key}
      params: ["pairs.${key}"]
      deps:
        - ${item.path}
        - data/features/media/${item.dataset}.h5
        - data/inputs/pairs/${key}.json
      outs:
        - data/pairs/${key}: {persist: true}

  vocabulary_pairs:
    foreach: ${paired_models}
    do:
      cmd: python -m multicap.stage vocabulary_pairs ${key}
      params: ["paired_models.${key}.vocabulary"]
      deps:
        - data/pairs/${item.pairs}/captions.json
        - ${item.start}
        - data/inputs/vocabulary_pairs/${key}.json
      outs:
        - data/vocabularies/${key}.json: {persist: true}

  fit:
    foreach: ${models}
    do:
      cmd: python -m multicap.stage fit ${key}
      params: ["models.${key}", "methods.${item.method}", decoder, training]
      deps:
        - data/corpora/${item.corpus}/source.json
        - data/corpora/${item.corpus}/targets.json
        - data/vocabularies/${key}.json
        - data/features/captions/${item.corpus}.h5
        - data/features/concepts/${item.concepts}.h5
        - data/neighbours/${key}.h5
        - pipeline/methods/custom
        - data/inputs/fit.json
      outs: ["data/decoders/${key}.safetensors"]
      plots:
        - data/curves/${key}.json: {x: step, y: loss}

  train:
    foreach: ${models}
    do:
      cmd: python -m multicap.stage train ${key}
      params: ["models.${key}", "methods.${item.method}", decoding]
      deps:
        - data/decoders/${key}.safetensors
        - data/corpora/${item.corpus}/source.json
        - data/corpora/${item.corpus}/targets.json
        - data/vocabularies/${key}.json
        - data/features/captions/${item.corpus}.h5
        - data/features/concepts/${item.concepts}.h5
        - data/indexes/${item.corpus}.h5
        - pipeline/methods/custom
        - pipeline/methods/rerankers
        - data/inputs/train.json
      outs: ["data/models/${key}", "data/seen/${key}.json"]

  adapt:
    foreach: ${adapted_models}
    do:
      cmd: python -m multicap.stage adapt ${key}
      deps:
        - data/models/${item.model}
        - data/seen/${item.model}.json
        - data/features/media/${item.dataset}.h5
        - pipeline/methods/custom
        - pipeline/methods/rerankers
        - data/inputs/adapt.json
      outs: ["data/models/${key}", "data/seen/${key}.json"]

  train_pairs:
    foreach: ${paired_models}
    do:
      cmd: python -m multicap.stage train_pairs ${key}
      params: ["paired_models.${key}", decoder, training, decoding]
      deps:
        - data/pairs/${item.pairs}
        - data/vocabularies/${key}.json
        - ${item.start} # it holds the hash of its file in data/seen, and so stands for that too
        - ${item.validation}
        - pipeline/methods/custom
        - pipeline/methods/rerankers
        - data/inputs/train_pairs/${key}.json
      outs:
        - data/models/${key}: {persist: true}
        - data/seen/${key}.json: {persist: true}
      plots:
        - data/curves/${key}.json: {x: step, y: loss}

  predict:
    foreach: ${evaluations}
    do:
      cmd: python -m multicap.stage predict ${key}
      params: ["evaluations.${key}"]
      deps:
        - data/models/${item.model}
        - data/features/media/${item.dataset}.h5
        - pipeline/methods/custom
        - pipeline/methods/rerankers
        - data/inputs/predict.json
      outs: ["data/results/${key}/${item.output}.json", "data/exhibits/clues/${key}.json"]

  score:
    foreach: ${evaluations}
    do:
      cmd: python -m multicap.stage score ${key}
      params: [scoring, "evaluations.${key}.lang"]
      deps:
        - data/results/${key}/predictions.json
        - data/references/${item.references}.json
        - data/datasets/${item.dataset}.json
        - data/features/media/${item.dataset}.h5
        - data/seen/${item.model}.json
        - data/inputs/score.json
      outs: ["data/exhibits/scores/${key}.json"]
      metrics: ["data/results/${key}/metrics.json"]

  wording:
    foreach: ${corpora}
    do:
      cmd: python -m multicap.stage wording ${key}
      deps:
        - data/corpora/${key}/targets.json
        - data/inputs/wording.json
      outs: ["data/exhibits/wording/${key}.json"]

  thumbnails:
    foreach: ${thumbnails}
    do:
      cmd: python -m multicap.stage thumbnails ${key}
      params: ["thumbnails.${key}"]
      deps:
        - data/datasets/${key}.json
        - data/features/media/${key}.h5
        - data/inputs/thumbnails/${key}.json
      outs:
        - data/exhibits/thumbnails/${key}.json: {persist: true, cache: false}

  embed_references:
    foreach: ${maps}
    do:
      cmd: python -m multicap.stage embed_references ${key}
      params: [backbone, "maps.${key}", "references.${key}.lang"]
      deps:
        - data/references/${key}.json
        - data/inputs/embed_references/${key}.json
      outs:
        - data/features/references/${key}.h5: {persist: true}

  received:
    foreach: ${maps}
    do:
      cmd: python -m multicap.stage received ${key}
      params: [models, "references.${key}.dataset"]
      deps:
        - data/features/media
        - data/features/references/${key}.h5
        - data/models
        - data/inputs/received.json
      outs: ["data/features/received/${key}.h5"]

  # DVC has no lists of dependencies, and fails on a folder that is absent. So what only some
  # projects have goes into data/exhibits, beside what all have.
  report:
    foreach: ${reports}
    do:
      cmd: python -m multicap.stage report ${key}
      params:
        - params.yaml: # all of it: DVC cannot watch a section that may be absent
      deps:
        - data/curves
        - data/exhibits
        - data/features
        - data/inputs/report.json
      outs:
        - data/report/${key}.html: {cache: false}
