"""Users' files in: captions, corpora, lists of media, pictures and videos."""
