"""`fuse`: a second way into the compiler, which watches a function run on proxies."""
