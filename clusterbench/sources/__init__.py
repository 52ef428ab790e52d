"""The entries of `files` that come from a URL or from git: fetching, caching and reading them."""
