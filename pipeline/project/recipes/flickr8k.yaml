# English, and Chinese learnt from Baidu's translations and scored against people's.
languages: [en, zh]
corpora:
  flickr8k:
    path: .
    source: en
    files: {en: flickr8kenc.caption.txt, zh: flickr8kzhb.caption.txt}
    ids: flickr8ktrain.txt
datasets:
  train: {media: images, ids: flickr8ktrain.txt}
  val: {media: images, ids: flickr8kval.txt}
  test: {media: images, ids: flickr8ktest.txt}
captions:  # people translated the test split only
  train: {en: [flickr8kenc.caption.txt], zh: [flickr8kzhb.caption.txt]}
  val: {en: [flickr8kenc.caption.txt], zh: [flickr8kzhb.caption.txt]}
  test: {en: [flickr8kenc.caption.txt], zh: [flickr8kzhmtest.captions.txt]}
sizes:
  small:
    corpora: {flickr8k: {limit: 30000}}
    datasets: {train: {limit: 6000}}

studies:
  nic:  # Tables 3 to 5 of the Flickr8k-CN paper
    pairs:
      nic: {dataset: train, languages: [en], path: flickr8kenc.caption.txt}
      et-nic: {dataset: train, languages: [zh], path: flickr8kzhb.caption.txt}
      cs-nic: {dataset: train, languages: [zh], path: flickr8kzhc.caption.txt}
    paired_models:
      nic: &nic
        pairs: nic
        start: data/none
        vocabulary: words
        validation: data/none
        decoder: {kind: lstm, layers: 1, width: 512, dropout: 0.3}
        training: {learning_rate: 0.002, schedule: linear, label_smoothing: 0.0}
      et-nic: {<<: *nic, pairs: et-nic}
      cs-nic: {<<: *nic, pairs: cs-nic}
    references:
      test-zh-crowd: {dataset: test, lang: zh, path: flickr8kzhc.caption.txt}
    evaluations:
      nic-en: {model: nic, dataset: test, lang: en, references: test-en, output: predictions}
      et-nic-zh: &zh {model: et-nic, dataset: test, lang: zh, references: test-zh, output: predictions}
      cs-nic-zh: {<<: *zh, model: cs-nic}
      lt-nic-zh: {<<: *zh, model: nic, output: untranslated}
      et-nic-zh-crowd: {<<: *zh, references: test-zh-crowd}
      cs-nic-zh-crowd: {<<: *zh, references: test-zh-crowd, model: cs-nic}
      lt-nic-zh-crowd: {<<: *zh, references: test-zh-crowd, model: nic, output: untranslated}
    translations:
      lt-nic-zh: &late
        input: data/results/lt-nic-zh/untranslated.json
        output: data/results/lt-nic-zh/predictions.json
        source: en
        target: zh
        name: null
        folder: data/models/paper
      lt-nic-zh-crowd:
        <<: *late
        input: data/results/lt-nic-zh-crowd/untranslated.json
        output: data/results/lt-nic-zh-crowd/predictions.json
