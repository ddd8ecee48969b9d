"""One thin file per command. Each imports torch only once it runs, so --help is quick."""
