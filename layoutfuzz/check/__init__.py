"""One case in, one outcome out."""
