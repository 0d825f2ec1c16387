"""What is done with a failure: which pass, which cause, known or new."""
