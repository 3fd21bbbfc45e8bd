# A corpus only. Its own training split holds official test clips, which are left out.
languages: [zh]
corpora:
  msrvtt-cn:
    path: .
    source: en
    files: {en: msrvtt10kcntrain.caption.txt, zh: msrvtt10kcntrain_google_enc2zh.caption.txt}
    ids: train_val_videodatainfo.json
    split: train
datasets: {}
decoding: {voters: 200, likelihood: 0.0, copy_penalty: 0.0}  # as for msrvtt
sizes:
  small:
    corpora: {msrvtt-cn: {limit: 30000}}
if_present:
  videodatainfo.json:
    corpora: {msrvtt-cn: {ids: videodatainfo.json}}
