languages: [en]
corpora:
  msrvtt: {path: train_val_videodatainfo.json, source: en, split: train}
datasets:  # some of the clips can no longer be downloaded
  train: &train
    {media: videos, ids: train_val_videodatainfo.json, split: train, expected: 6513, skip_missing: true}
  val: {<<: *train, split: validate, expected: 497}
  test: {<<: *train, ids: test_videodatainfo.json, split: test, expected: 2990}
# Video's own constants for `plus`, from the validation clips.
decoding: {voters: 200, likelihood: 0.0, copy_penalty: 0.0}
sizes:
  small:
    corpora: {msrvtt: {limit: 20000}}
    datasets: {train: {limit: 400}}
if_present:
  TrainValVideo:
    datasets: {train: {media: TrainValVideo}, val: {media: TrainValVideo}}
  TestVideo:
    datasets: {test: {media: TestVideo}}
  videodatainfo.json:  # one file for all the splits
    corpora: {msrvtt: {path: videodatainfo.json}}
    datasets: {train: &all {ids: videodatainfo.json}, val: *all, test: *all}
