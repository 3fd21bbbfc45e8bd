# German is scored against five independent descriptions, and French against one translation.
languages: [de, fr]
corpora:
  multi30k: &corpus
    path: .
    source: en
    files: {en: train.en, de: train.de, fr: train.fr}
    ids: train.images
datasets:
  train: {media: images, ids: train.images}
  val: {media: images, ids: val.images}
  test: {media: images, ids: test.images}
by_line: true
captions:
  train: {en: [train.en], de: [train.de], fr: [train.fr]}
  val: {en: [val.en], de: [val.1.de, val.2.de, val.3.de, val.4.de, val.5.de], fr: [val.fr]}
  test: {en: [test.en], de: [test.1.de, test.2.de, test.3.de, test.4.de, test.5.de], fr: [test.fr]}
sizes:
  small:
    corpora: {multi30k: {limit: 30000}}
    datasets: {train: {limit: 6000}}
    # Multilingual BERT cuts German and French finer than English: 20 pieces would end many early.
    decoding: {max_length: {default: 30}}
    studies: {translation: {translations: {machine: {beam_size: 1}}}}

studies:
  translation:  # early translation into German, beside people's translations of the same sentences
    corpora:
      human: {<<: *corpus, limit: 5000}
      machine: {path: data/translations/machine.json, source: en}
    translations:
      machine:
        input: data/corpora/human/source.json
        output: data/translations/machine.json
        source: en
        target: de
        name: google-t5/t5-small
        folder: data/none
    concepts:
      human: {corpus: human, kind: noun, count: 1000, template: "{concept}", parser: en_core_web_sm}
    models:
      human: &human
        corpus: human
        concepts: human
        method: paper
        vocabulary: google-bert/bert-base-multilingual-cased
        languages: [de]
      machine: {<<: *human, corpus: machine}
    evaluations:
      human-de: {model: human, dataset: test, lang: de, references: test-de, output: predictions}
      machine-de: {model: machine, dataset: test, lang: de, references: test-de, output: predictions}
