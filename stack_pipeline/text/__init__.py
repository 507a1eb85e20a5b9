"""The one parser of a message: cleaning, words, stems, sentences, language, markup and secrets."""
