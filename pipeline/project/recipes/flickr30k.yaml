# Karpathy's split.
languages: [en]
corpora:
  flickr30k: {path: dataset_flickr30k.json, source: en, split: [train]}
datasets:
  train: {media: flickr30k-images, ids: dataset_flickr30k.json, split: [train], expected: 29000}
  val: {media: flickr30k-images, ids: dataset_flickr30k.json, split: val, expected: 1014}
  test: {media: flickr30k-images, ids: dataset_flickr30k.json, split: test, expected: 1000}
sizes:
  small:
    corpora: {flickr30k: {limit: 30000}}
    datasets: {train: {limit: 6000}}
