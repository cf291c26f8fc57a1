"""Times Weft beside its peers. See README.md."""
