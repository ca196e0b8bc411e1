"""`hiniku serve`: scores over HTTP."""
