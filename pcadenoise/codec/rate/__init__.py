"""The promises of quality, size and error, and the search that keeps them."""
