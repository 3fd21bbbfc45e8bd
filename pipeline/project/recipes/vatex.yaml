languages: [zh]
corpora:
  # Of a clip's ten captions in each language, only the last five translate each other.
  vatex: {path: vatex_training_v1.0.json, source: en, numbers: [5, 6, 7, 8, 9]}
datasets:  # the test split has no public Chinese captions, so the validation clips are divided
  train: &train {media: videos, ids: vatex_training_v1.0.json, expected: 25006, skip_missing: true}
  val: {<<: *train, ids: vatex_validation_v1.0.json, expected: 1393, offset: 1500, seed: 0}
  test: {<<: *train, ids: vatex_validation_v1.0.json, expected: 1500, limit: 1500, seed: 0}
captions:
  train: {en: [vatex_training_v1.0.json], zh: [vatex_training_v1.0.json]}
  val: {en: [vatex_validation_v1.0.json], zh: [vatex_validation_v1.0.json]}
  test: {en: [vatex_validation_v1.0.json], zh: [vatex_validation_v1.0.json]}
decoding: {voters: 200, likelihood: 0.0, copy_penalty: 0.0}  # as for msrvtt
sizes:
  small:
    corpora: {vatex: {limit: 30000}}
    datasets: {train: {limit: 3000}}
if_present:  # either list switches both splits over, for a sample would overlap the other's list
  val_ids.txt: &own
    datasets: {val: {ids: val_ids.txt, offset: 0}, test: {ids: test_ids.txt, limit: null}}
  test_ids.txt: *own
