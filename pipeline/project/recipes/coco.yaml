# Karpathy's split, which trains on what it leaves of val2014 too.
languages: [en]
corpora:
  coco: {path: dataset_coco.json, source: en, split: [train, restval]}
datasets:
  train: {media: ., ids: dataset_coco.json, split: [train, restval], expected: 113287}
  val: {media: val2014, ids: dataset_coco.json, split: val, expected: 5000}
  test: {media: val2014, ids: dataset_coco.json, split: test, expected: 5000}
sizes:
  small:
    corpora: {coco: {limit: 30000}}
    datasets: {train: {limit: 6000}}
  paper:
    methods: {paper: {noise: 0.1}}
